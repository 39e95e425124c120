"""A model for the OpenAI Agents SDK that follows a script."""

from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call


class Script:
    """Each reply is a text, or a list of (tool, arguments, id). After the last, ``model`` says "done"."""

    def __init__(self, *replies):
        self.replies = list(replies)
        self.prompts = []
        self.model = ScriptedModel([ModelStep.respond(self._reply)] * 100)

    def _reply(self, call):
        self.prompts.append([str(item.get("content") or item.get("output") or "") for item in call.input])
        reply = (self.replies.pop(0) if self.replies else None) or "done"
        if isinstance(reply, str):
            return [assistant_message(reply, item_id=f"message_{len(self.prompts)}")]
        turn = len(self.prompts)
        return [function_call(tool, given, call_id=id, item_id=f"item_{turn}_{id}") for tool, given, id in reply]
