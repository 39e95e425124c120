"""Sessions of pi, of OpenClaw, which is built on it, and of Droid: a header, and then each message in an envelope."""

from turnkeel.bridges.formats.providers.fields import Object, at, fields_of, name_in
from turnkeel.bridges.formats.providers.messages import read_message
from turnkeel.bridges.formats.readers.common.format import Log
from turnkeel.runtime.turn.conversation import Role

_HEADERS = {"session": "pi", "session_start": "droid"}
_HOSTS_OWN = ("custom", "hookMessage", "branchSummary", "compactionSummary")


class PiLog(Log):
    @staticmethod
    def matches(entry: Object) -> bool:
        return (
            name_in(entry, "type") in _HEADERS
            and "id" in entry
            and ("cwd" in entry or "title" in entry)
            and ("messages" not in entry)
        )

    def continues_with(self, entry: Object) -> bool:
        return self.matches(entry) or (entry.get("type") == "message" and "message" in entry)

    def ends_before(self, entry: Object) -> bool:
        return self.matches(entry)

    def add(self, entry: Object) -> None:
        message = fields_of(entry.get("message"))
        if self.matches(entry):
            self.host, self.id, self.directory = _HEADERS[entry["type"]], name_in(entry, "id"), name_in(entry, "cwd")
        elif message.get("role") == "bashExecution":
            self.show(message.get("output"))
        elif message.get("role") in _HOSTS_OWN or entry.get("type") in ("compaction", "custom_message"):
            self.say(Role.SYSTEM, name_in(message or entry, "summary", "content"))
        elif entry.get("type") == "message":
            self.keep(*at(entry, "message", read_message))
