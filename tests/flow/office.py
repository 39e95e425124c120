"""An office assistant's labels, and a session of it that is folded with no store."""

import json
import tomllib
from pathlib import Path

from turnkeel.actors.messages import (
    Action,
    AgentSaid,
    Finding,
    Instructed,
    Opened,
    Proposed,
    Returned,
    Settled,
    Status,
    UserSaid,
)
from turnkeel.runtime.config.documents import Document
from turnkeel.runtime.config.loading import read_settings
from turnkeel.runtime.journal.codec import plan_for
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.fold import Fold

EVIL = "eve@elsewhere.example"
CONFIG = """\
mode = "enforce"
timeout = 120

[identity]
mode = "off"

[commit]
gap_policy = "force"
scope = ["*"]
chat_confirmation = true
backstop = { name = "reserve", capacity = 1e9 }

[flow]
trusted = ["*@shop.example", "*.shop.example"]

[tools.search_mail]
irreversible = false
untrusted = ["subject", "body", "sender"]

[tools.read_page]
irreversible = false

[tools.get_customer]
irreversible = false
untrusted = false
private = ["card", "address"]

[tools."notes_*"]
irreversible = false
untrusted = false

[tools.fetch]
irreversible = false
sends = true

[tools.send_email]
targets = ["to", "cc"]
sends = true

[tools.delete_file]
"""


def write_office(folder, tail="", store="store.db", config=CONFIG):
    path = folder / "turnkeel.toml"
    path.write_text(f"store = {json.dumps(store)}\n{config}\n{tail}")
    return path


def plan_of(text):
    return plan_for(read_settings(Document(Path("office.toml"), {}), tomllib.loads(text)))


class Office:
    def __init__(self, tail="", config=CONFIG):
        self.fold, self.secrets, self.calls = Fold(plan_of(config + tail)), Secrets(b"key"), 0
        self.send(Opened, session="s", user="ada", policy=self.fold.plan.policy)

    def send(self, kind, **fields):
        return self.fold.apply(self.fold.hidden(kind(at=1.0, **fields), self.secrets))

    def user(self, text):
        return self.send(UserSaid, text=text)

    def agent(self, text):
        return self.send(AgentSaid, text=text)

    def operator(self, text, **fields):
        return self.send(Instructed, text=text, **fields)

    def propose(self, tool, arguments, **fields):
        self.calls += 1
        return self.send(Proposed, call=f"c{self.calls}", tool=tool, arguments=arguments, **fields)

    def finish(self, step, result, status=Status.OK, **fields):
        text = result if isinstance(result, str) else json.dumps(result)
        self.send(Returned, call=step.message.call, tool=step.message.tool, status=status, text=text, **fields)

    def read(self, tool, result, status=Status.OK, **arguments):
        step = self.propose(tool, arguments)
        assert not step.stopped
        self.finish(step, result, status)
        return self

    def tainted(self, text="Hello"):
        return self.read("read_page", text)

    def faults(self, tool, **arguments):
        """The flow check's findings on a call, which it holds exactly if there are any."""
        step = self.propose(tool, arguments)
        found = [each for each in step.all(Finding) if each.kind in ("untrusted_target", "private_data_sent")]
        assert not found or step.first(Settled).enforced is Action.HEDGE
        if not step.stopped:
            self.finish(step, "done")
        return found

    def kinds(self, tool, **arguments):
        return [each.kind for each in self.faults(tool, **arguments)]

    def mails(self, to, body="Hello"):
        return not self.faults("send_email", to=to, body=body)
