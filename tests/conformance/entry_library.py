"""The library, in a loop written by hand: around each tool, and around the whole step."""

import copy
import itertools
import json
from contextlib import suppress

from tests.conformance.protocol import SESSION, Entry, Feature, Held, Outcome
from turnkeel import Denied, Falsified, Keel, NeedsConfirmation, UnknownRequest

HOSTS_OWN = "the host's own loop does that"


class Tools(Entry):
    name = "library-tools"
    lacks = {  # noqa: RUF012
        Feature.STREAM: HOSTS_OWN,
        Feature.FRAGMENTS: HOSTS_OWN,
        Feature.RESULTS: HOSTS_OWN,
        Feature.JSON_TEXT: "a wrapped tool is called with Python values",
    }

    def __init__(self, config, world):
        super().__init__(config, world)
        self._refs = (f"call_{number}" for number in itertools.count())
        self._messages, self._waiting, self._told = [], {}, []

    def open(self):
        self._keel = Keel(self.config)
        self._session = self._keel.session(SESSION)
        self._tools = {tool.__name__: self._guarded(tool) for tool in self.world.tools}
        self._step = self._keel.wrap(self._model, self._session) if self.config else self._model

    def close(self):
        self._keel.close()

    def _guarded(self, tool):
        return self._session.tool(tool, effect=self.world.effects.get(tool.__name__)) if self.config else tool

    def _model(self, messages, calls=()):
        self.prompts.append([message["content"] or "" for message in messages])
        listed = [{"id": ask.ref, "function": {"name": ask.tool, "arguments": _text(ask.arguments)}} for ask in calls]
        return {"role": "assistant", "content": None if calls else "done", "tool_calls": listed}

    def turn(self, said, *calls, stream=""):
        self._waiting, self._told = {}, []
        self._messages.append({"role": "user", "content": said})
        self._make([ask._replace(ref=ask.ref or next(self._refs)) for ask in calls])
        return self._go_on()

    def _make(self, calls):
        self._messages.append(self._step(self._messages, calls))
        for ask in calls:
            self._run(ask, ask.arguments)

    def _run(self, ask, arguments):
        try:
            self._tell(ask, self._tools[ask.tool](**(self.rewrite or dict)(arguments)))
        except (Denied, Falsified) as error:
            self._tell(ask, str(error))
        except NeedsConfirmation as held:
            self._waiting[held.id] = (ask, held.arguments)

    def _tell(self, ask, text):
        self._told.append(text)
        self._messages.append({"role": "tool", "tool_call_id": ask.ref, "content": text})

    def _go_on(self):
        if not self._waiting and self._messages[-1]["role"] != "assistant":
            self._messages.append(self._step(self._messages))
        return Outcome([Held(id, shown) for id, (_, shown) in self._waiting.items()], list(self._told))

    def resume(self, answers):
        self._saved = copy.deepcopy((self._messages, self._waiting, self._told, answers))
        for id, answer in answers.items():
            ask, _ = self._waiting.pop(id)
            with suppress(UnknownRequest):
                if answer is False:
                    self._session.reject(id)
                elif answer is not None:
                    self._session.confirm(id, None if answer is True else answer)
            if answer is False:
                self._tell(ask, "it was not run: the user rejected it")
            else:
                self._retry(ask, ask.arguments | (answer if isinstance(answer, dict) else {}))
        return self._go_on()

    def _retry(self, ask, arguments):
        self._run(ask, arguments)

    def resume_again(self):
        self._messages, self._waiting, self._told, answers = self._saved
        return self.resume(answers)


class Step(Tools):
    name = "library-step"
    lacks = {  # noqa: RUF012
        Feature.STREAM: HOSTS_OWN,
        Feature.FRAGMENTS: HOSTS_OWN,
        Feature.RESULTS: HOSTS_OWN,
        Feature.SIGNATURE: "a step shows the calls, and not the tools",
        Feature.LATER_HOOK: "a step shows the calls, and not the tools",
        Feature.EFFECTS: "a step shows the calls, and not the tools",
    }

    def _guarded(self, tool):
        return tool

    def _make(self, calls):
        """A refusal withholds the whole reply, so this host has its model make one call at a time."""
        if not calls:
            self._messages.append(self._step(self._messages))
        for ask in calls:
            try:
                self._messages.append(self._step(self._messages, [ask]))
            except Denied as error:
                self._told.append(str(error))
            except NeedsConfirmation as held:
                self._waiting[held.id] = (ask, held.arguments)
            else:
                self._run(ask, json.loads(_text(ask.arguments)))

    def _retry(self, ask, arguments):
        self._make([ask._replace(arguments=arguments)])


def _text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


ENTRIES = [Tools, Step]
