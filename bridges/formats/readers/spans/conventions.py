"""The names that instrumentation gives to a span's attributes. Where several are present, the first wins.

The conventions are OpenTelemetry GenAI in each of its generations, OpenInference, OpenLLMetry, Google ADK, any-agent,
Vercel's AI SDK, MLflow, Langfuse and LangSmith. ``kind``, ``input`` and ``output`` are from ``stores.flat_span``.
"""

KINDS = (
    "gen_ai.operation.name",
    "llm.request.type",
    "openinference.span.kind",
    "traceloop.span.kind",
    "ai.operationId",
    "mlflow.spanType",
    "langfuse.observation.type",
    "langsmith.span.kind",
    "kind",
)
TOOLS = frozenset(("execute_tool", "tool", "ai.toolcall"))
MODELS = frozenset(
    [
        "chat",
        "chat_model",
        "text_completion",
        "generate_content",
        "completion",
        "llm",
        "call_llm",
        "responses",
        "response",
        "generation",
    ]
)
MODEL_ENDINGS = (".dogenerate", ".dostream")
OTHERS = frozenset(
    [
        "embeddings",
        "embedding",
        "create_agent",
        "retrieval",
        "retriever",
        "rerank",
        "reranker",
        "ai.embed",
        "ai.embedmany",
    ]
)

CONVERSATION = ("gen_ai.conversation.id", "session.id", "gen_ai.thread.id", "langfuse.session.id")
DEFINITIONS = ("gen_ai.tool.definitions", "ai.prompt.tools", "mlflow.chat.tools")

INPUTS = (
    "gen_ai.input.messages",
    "pydantic_ai.all_messages",
    "gen_ai.prompt",
    "gcp.vertex.agent.llm_request",
    "ai.prompt.messages",
    "ai.prompt",
)
OUTPUTS = ("gen_ai.output.messages", "gen_ai.completion", "gcp.vertex.agent.llm_response", "gen_ai.output")
INDEXED_INPUTS = ("gen_ai.prompt.", "llm.input_messages.")
INDEXED_OUTPUTS = ("gen_ai.completion.", "llm.output_messages.")
REPLY_TEXT = ("ai.response.text", "ai.response.object", "ai.result.text")
REPLY_CALLS = ("ai.response.toolCalls", "ai.result.toolCalls")
LEGACY_CALL = "llm.function_call"

ANY_INPUT = ("input", "input.value", "traceloop.entity.input", "mlflow.spanInputs", "langfuse.observation.input")
ANY_OUTPUT = ("output", "output.value", "traceloop.entity.output", "mlflow.spanOutputs", "langfuse.observation.output")
"""Whatever the traced function took and gave."""

TOOL_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
TOOL_REF = ("gen_ai.tool.call.id", "gen_ai.tool.call_id", "tool.id", "tool_call.id", "ai.toolCall.id", "tool_call_id")
ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "gen_ai.tool.arguments",
    "gen_ai.tool.args",
    "gen_ai.tool.input",
    "tool_arguments",
    "gcp.vertex.agent.tool_call_args",
    "ai.toolCall.args",
    "ai.toolCall.input",
)
RESULTS = (
    "gen_ai.tool.call.result",
    "gen_ai.tool.result",
    "gen_ai.tool.output",
    "tool_response",
    "gcp.vertex.agent.tool_response",
    "ai.toolCall.result",
    "ai.toolCall.output",
    "gen_ai.output",
)
