"""``[claims] retry`` in the OpenAI Agents SDK, which has no hook that can keep a run from ending."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from agents import Model, ModelResponse
from openai.types.responses import Response, ResponseCompletedEvent

Review = Callable[[Sequence[Any]], Awaitable[str]]
"""Is shown a reply's output, and gives the fact to send the agent back with, if any."""


class RetryingModel(Model):
    """Asks its model once more within a request, and answers with both replies."""

    def __init__(self, model: Model, review: Review) -> None:
        self.model = model
        self._review = review
        inherited = vars(Model).keys() - vars(RetryingModel).keys()
        vars(self).update({name: getattr(model, name) for name in inherited if callable(getattr(Model, name))})

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("model"), name)

    async def get_response(
        self, system_instructions: str | None, input: Any, *rest: Any, **named: Any
    ) -> ModelResponse:
        first = await self.model.get_response(system_instructions, input, *rest, **named)
        if not (fact := await self._review(first.output)):
            return first
        again = _followed_up(input, first.output, fact, named)
        second = await self.model.get_response(system_instructions, again, *rest, **named)
        first.usage.add(second.usage)
        return replace(second, output=[*first.output, *second.output], usage=first.usage)

    async def stream_response(
        self, system_instructions: str | None, input: Any, *rest: Any, **named: Any
    ) -> AsyncIterator[Any]:
        fact, first = "", None
        async for event in self.model.stream_response(system_instructions, input, *rest, **named):
            if isinstance(event, ResponseCompletedEvent) and (fact := await self._review(event.response.output)):
                first = event.response
            else:
                yield event
        if first is not None:
            again = _followed_up(input, first.output, fact, named)
            async for event in self.model.stream_response(system_instructions, again, *rest, **named):
                if isinstance(event, ResponseCompletedEvent):
                    _prepend(first, event.response)
                yield event


def _prepend(first: Response, second: Response) -> None:
    second.output = [*first.output, *second.output]
    if first.usage is not None and second.usage is not None:
        for count in ("input_tokens", "output_tokens", "total_tokens"):
            setattr(second.usage, count, getattr(first.usage, count) + getattr(second.usage, count))


def _followed_up(input: Any, output: Sequence[Any], fact: str, named: dict[str, Any]) -> list[Any]:
    notice = {"role": "user", "content": fact}
    if named.get("conversation_id"):
        # The provider has already added the rest to the conversation.
        return [notice]
    asked = [{"role": "user", "content": input}] if isinstance(input, str) else input
    return [*asked, *(item.model_dump(exclude_unset=True) for item in output), notice]
