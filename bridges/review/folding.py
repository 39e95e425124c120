"""Recorded conversations, judged after the fact. Audit and init both fold them here."""

import os
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from attrs import Factory, define
from msgspec import structs

from turnkeel.actors.commands import Footprint
from turnkeel.actors.messages import Proposed
from turnkeel.actors.transcript import Transcript
from turnkeel.bridges.effects.commands import inspector
from turnkeel.runtime.journal.keys import KEY_BYTES
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.assumptions import draws
from turnkeel.runtime.turn.conversation import Conversation
from turnkeel.runtime.turn.fold import fold_conversation
from turnkeel.runtime.turn.loop import Step
from turnkeel.runtime.turn.plan import Plan

if TYPE_CHECKING:
    from turnkeel.runtime.journal.shared.budgets import Offline


def user_of(conversation: Conversation) -> str:
    named = (conversation.labels.get(key) for key in ("user", "user_id"))
    return next((str(name) for name in named if type(name) in (str, int) and name != ""), "")


@define
class AuditFold:
    plan: Plan
    now: float | None = None
    """Set for a strict audit: each call is then judged as if it were proposed now, and runs only if it may."""
    key: bytes = Factory(lambda: os.urandom(KEY_BYTES))
    """For the digests of secrets. Only those that go into a store need one that is kept."""
    _shared: "Offline | None" = None
    _judged: int = 0

    @property
    def strict(self) -> bool:
        return self.now is not None

    @property
    def in_order(self) -> bool:
        """Whether a conversation can use up what a later one needs."""
        settings = self.plan.settings
        return (self.strict and draws(settings)) or any(limit.per != "session" for limit in settings.limits)

    def steps(self, conversation: Conversation, session: str, *, for_journal: bool = False) -> Iterator[Step]:
        settings, user = self.plan.settings, user_of(conversation)
        fold = partial(
            fold_conversation,
            conversation,
            self.plan,
            session,
            for_journal=for_journal,
            key=self.key,
            at=self.now or 0.0,
            user=user,
        )
        inspect = inspector(settings, disk=False)
        if not (self.strict or settings.limits):
            yield from fold(prepare=inspect)
            return
        from turnkeel.runtime.journal.shared.budgets import Offline

        if self.in_order and self._shared is None:
            self._shared = Offline(settings)
        counts = self._shared or Offline(settings)
        # Ids repeat, and users are often not named, so a conversation is counted by its place.
        self._judged += 1
        owners = str(self._judged), f"named {user}" if user else str(self._judged)

        def prepare(call: Proposed, footprint: Footprint, transcript: Transcript, secrets: Secrets) -> Proposed:
            call = structs.replace(call, past=not self.strict)
            return inspect(call, footprint, transcript, secrets) if inspect else call

        for step in fold(prepare=prepare, stamp=partial(counts.stamp, *owners)):
            counts.take(*owners, step.message.at, step.events)
            yield step
