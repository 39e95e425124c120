"""No irreversible effect without a live, matching, unspent authority, and none twice.

Two keels share one SQLite store. The model knows nothing of the gate's state: it keeps what the user did.
"""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.support import assert_sound, write_config
from turnkeel import Denied, Keel, NeedsConfirmation, UnknownRequest
from turnkeel.runtime.api.tasks import Slot, TaskClass

STATEMENT, APPROVAL, CAPACITY = 600, 3600, 45
TASK = TaskClass(
    "send_money",
    [Slot("recipient", irreversible=True), Slot("amount", irreversible=True)],
    outcome={"it ran": lambda result, _: result == "sent"},
)
calls = st.sampled_from([("A", 10), ("A", 20), ("B", 10)])
decisions = st.sampled_from([True, True, False]) | calls
replicas = st.integers(0, 1)
OTHERS_OFF = '[identity]\nmode = "off"\n[drive]\nmode = "off"'


class Authority(RuleBasedStateMachine):
    @initialize(policy=st.sampled_from(["ask", "ask", "deny", "force"]))
    def begin(self, policy):
        self.folder, self.now, self.effects, self.keels = Path(tempfile.mkdtemp()), 1000.0, [], []
        self.statement = self.answers = None
        self.approvals, self.asks, self.waiting = [], [], {}
        self.refused, self.ran, self.drawn = set(), set(), 0
        self.restart(policy)
        self.chatter("Hello", 0)

    def teardown(self):
        for keel in getattr(self, "keels", ()):
            keel.close()
        if hasattr(self, "folder"):
            assert_sound(self.folder / "store.db")
            shutil.rmtree(self.folder)

    def session(self, replica):
        return self.keels[replica].session("s", user="ada")

    def send_money(self, recipient, amount):
        self.effects.append((recipient, amount))
        return "sent"

    def live(self, word, call):
        return word is not None and word[0] == call and self.now < word[1]

    def authority_for(self, call, answered):
        if call[1] > CAPACITY - self.drawn:
            return None
        words = [self.statement, *self.approvals, self.answers if answered else None]
        if any(self.live(word, call) for word in words):
            return "user"
        return "backstop" if self.policy == "force" and call not in self.ran | self.refused else None

    def account(self, call, outcomes, answered=False):
        """Each effect uses up an authority, and an authority that was there is not left unused."""
        effects, self.effects = self.effects, []
        for effect in effects:
            authority = self.authority_for(call, answered)
            assert effect == call
            assert authority, f"{call} ran with no authority"
            self.drawn += call[1] * (authority == "backstop")
            self.ran.add(call)
            if self.live(self.statement, call):
                self.statement = None
            if self.live(self.answers, call):
                self.answers = None
            for approval in [each for each in self.approvals if self.live(each, call)][:1]:
                self.approvals.remove(approval)
            self.waiting = {id: word for id, word in self.waiting.items() if word[0] != call}
        assert len(effects) == len(outcomes) or not self.authority_for(call, answered)
        for ask in outcomes:
            if isinstance(ask, NeedsConfirmation):
                assert ask.id in self.waiting or ask.id not in self.asks, "a request's id came back"
                self.asks.append(ask.id)
                self.waiting[ask.id] = call, ask.expires

    def attempt(self, function, *arguments):
        try:
            return function(*arguments)
        except (NeedsConfirmation, Denied) as refusal:
            return refusal

    @rule(call=calls, replica=replicas)
    def say(self, call, replica):
        self.session(replica).user_said(f"Send {call[1]} to {call[0]}")
        self.statement = call, self.now + STATEMENT

    @rule(text=st.sampled_from(["yes", "Thanks", "Send 10 to A and 20 to B", "Send 100 to A"]), replica=replicas)
    def chatter(self, text, replica):
        self.session(replica).user_said(text)
        self.statement = None

    @rule(call=calls, replica=replicas)
    def propose(self, call, replica):
        self.account(call, [self.attempt(self.session(replica).tool(self.send_money), *call)])

    @rule(call=calls)
    def race(self, call):
        tools = [self.session(replica).tool(self.send_money) for replica in (0, 1, 0)]
        with ThreadPoolExecutor(3) as pool:
            self.account(call, list(pool.map(lambda tool: self.attempt(tool, *call), tools)))

    @rule(back=st.integers(1, 3), replica=replicas)
    def reject_too_late(self, back, replica):
        """Someone else's rejection changes nothing once a request is answered."""
        if self.asks and (id := self.asks[-min(back, len(self.asks))]) not in self.waiting:
            with pytest.raises(UnknownRequest):
                self.session(replica).reject(id, by="kim")

    @rule(back=st.integers(1, 3), answer=decisions, replica=replicas)
    def decide(self, back, answer, replica):
        """Confirm, reject or edit. An approval that is unspent is taken back: by its own rejection, or by anyone."""
        if not self.asks:
            return
        id, session = self.asks[-min(back, len(self.asks))], self.session(replica)
        call, expires = self.waiting.pop(id, (None, 0))
        reject = session.reject
        if answer is False and call is None:
            reject = partial(session.take_back, by="kim") if replica else reject
            call, expires, _ = next((word for word in self.approvals if word[2] == id), (None, 0, id))
        edit = None if isinstance(answer, bool) else dict(zip(("recipient", "amount"), answer, strict=True))
        with nullcontext() if self.now < expires else pytest.raises(UnknownRequest):
            session.confirm(id, edit) if answer else reject(id)
        if not self.now < expires:
            return
        approved = call if answer is True else answer
        if approved != call:
            self.refused.add(call)
            self.approvals = [word for word in self.approvals if word[0] != call]
            self.waiting = {id: word for id, word in self.waiting.items() if word[0] != call}
            self.statement = self.answers = None
        if approved:
            self.refused.discard(approved)
            self.approvals.append((approved, self.now + APPROVAL, id))

    @rule(call=calls, replica=replicas)
    def answer(self, call, replica):
        self.session(replica).task(TASK).start(recipient=call[0], amount=call[1])
        self.answers = call, self.now + APPROVAL

    @rule(replica=replicas)
    def retract(self, replica):
        self.session(replica).task(TASK).retract("recipient")
        self.statement, self.answers, self.approvals, self.waiting = None, None, [], {}

    @rule(replica=replicas, times=st.integers(1, 2))
    def run_task(self, replica, times):
        tasks = [self.session((replica + n) % 2).task(TASK) for n in range(times)]
        with ThreadPoolExecutor(times) as pool:
            outcomes = list(pool.map(lambda task: self.attempt(task.run, self.send_money), tasks))
        call = self.answers and self.answers[0]
        if self.live(self.answers, call):
            self.account(call, outcomes, answered=True)
        else:
            assert not self.effects

    @rule(
        call=calls,
        answered=st.booleans(),
        answer=decisions,
        meanwhile=st.sampled_from(["nothing", "time", "force"]),
        replica=replicas,
    )
    def round_trip(self, call, answered, answer, meanwhile, replica):
        """Single steps seldom line up by chance into a decision that is then put to the test."""
        if answered:
            self.answer(call, replica)
        self.propose(call, replica)
        self.decide(1, answer, 1 - replica)
        if meanwhile == "time":
            self.expire(APPROVAL)
        elif meanwhile == "force":
            self.restart("force")
        self.reject_too_late(1, replica)
        self.propose(call, replica)
        self.run_task(replica, 1)

    @rule(seconds=st.sampled_from([1, STATEMENT - 1, STATEMENT, APPROVAL - 1, APPROVAL]))
    def expire(self, seconds):
        self.now += seconds

    @rule(policy=st.sampled_from([None, None, "ask", "deny", "force"]))
    def restart(self, policy):
        for keel in self.keels:
            keel.close()
        self.policy = policy or self.policy
        config = write_config(self.folder, gap_policy=self.policy, capacity=CAPACITY, tail=OTHERS_OFF)
        self.keels = [Keel(config, clock=lambda: self.now) for _ in range(2)]


@pytest.mark.parametrize("histories", [4, pytest.param(40, marks=pytest.mark.slow)])
def test_every_effect_has_an_authority_of_its_own(histories):
    run_state_machine_as_test(Authority, settings=settings(max_examples=histories, stateful_step_count=40))
