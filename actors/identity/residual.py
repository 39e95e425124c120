"""The residual protocol: one control grammar for checks whose geometries differ.

witness -> typed residual -> operator -> bounded operation or abstention -> re-certification -> decision -> record

A port is any object with a ``name`` and the four methods of ``Port``. The protocol abstains if a witness has no
measurements or one that is not finite, if the channels do not add up to the total, if no operator is selected, if its
bound is not zero (a check may not repair what it judges), or if the decision is no ``Action``.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from hashlib import sha256
from typing import Any, Protocol, TypeVar

from attrs import astuple, frozen

from turnkeel.actors.digest import digest, encoded
from turnkeel.actors.handoff import strongest
from turnkeel.actors.messages import Action

S_contra = TypeVar("S_contra", contravariant=True)
S = TypeVar("S")

GENESIS = "0" * 64


class Abstention(StrEnum):
    """Why the protocol abstained, whatever the port would have said."""

    MISSING_EVIDENCE = "missing_evidence"
    UNACCOUNTED_RESIDUAL = "unaccounted_residual"
    NO_OPERATOR = "no_permitted_operator"
    NONZERO_BOUND = "nonzero_bound"


class WitnessDriftError(RuntimeError):
    """The subject changed while it was being judged, so no decision about it can be certified."""


class ReplayChainError(ValueError):
    """A record was edited, removed, reordered or cut off."""


@frozen
class Witness:
    subject: str
    """The digest of what was looked at."""
    measurements: Mapping[str, float]
    """Empty where it could not be measured."""
    findings: tuple[str, ...] = ()
    """The port's own conditions that the subject fails."""

    @property
    def digest(self) -> str:
        return digest(self.subject, {name: float(value) for name, value in self.measurements.items()}, self.findings)


@frozen
class Residual:
    """``total`` is measured apart from the ``channels``, which must add up to it within ``tolerance``."""

    total: float
    channels: Mapping[str, float]
    tolerance: float


@frozen
class Operator:
    name: str
    bound: float
    """How far it may move the subject. Only 0 is permitted: a check may not repair what it judges."""


PASS_THROUGH = Operator("pass_through", 0.0)


class Port(Protocol[S_contra]):
    @property
    def name(self) -> str: ...

    def witness(self, subject: S_contra) -> Witness:
        """Measure the subject. The same subject must give the same witness."""

    def decompose(self, witness: Witness) -> Residual: ...

    def select(self, residual: Residual) -> Operator | None: ...

    def decide(self, witness: Witness) -> Action: ...


@frozen(kw_only=True)
class PortRecord:
    port: str
    subject: str
    witness_digest: str
    channels: tuple[tuple[str, float], ...]
    operator: str | None
    action: Action
    reasons: tuple[str, ...]
    previous: str
    record_digest: str


@frozen
class Handoff:
    """An action and the head of the chain that it rests on. It carries no content."""

    action: Action
    chain_digest: str


class Decision:
    """What the first six stages made of a subject. It holds wherever in a chain that subject comes."""

    __slots__ = ("_content", "_opening", "action", "reasons")

    def __init__(self, **content: Any) -> None:
        self._content = content
        self.action: Action = content["action"]
        self.reasons: tuple[str, ...] = content["reasons"]
        self._opening = encoded((*content.values(), GENESIS)).removesuffix(GENESIS.encode())

    def hand_off(self, head: str) -> Handoff:
        """The seventh stage and the handoff, for a chain of which only the ``head`` is kept."""
        return Handoff(self.action, sha256(self._opening + head.encode()).hexdigest())

    def record(self, head: str) -> PortRecord:
        return PortRecord(**self._content, previous=head, record_digest=self.hand_off(head).chain_digest)


def _digest_of(record: PortRecord) -> str:
    return digest(astuple(record, recurse=False)[:-1])


def _accounted(residual: Residual) -> bool:
    shares = residual.channels.values()
    return all(0 <= share < math.inf for share in shares) and abs(residual.total - sum(shares)) <= residual.tolerance


def decide(port: Port[S], subject: S) -> Decision:
    """Take ``subject`` from the witness to the decision.

    Raises:
        WitnessDriftError: if a second witness differs from the first.
    """
    witness = port.witness(subject)
    witness_digest = witness.digest
    channels: Mapping[str, float] = {}
    operator = abstention = None
    if not witness.measurements or not all(map(math.isfinite, witness.measurements.values())):
        abstention = Abstention.MISSING_EVIDENCE
    else:
        residual = port.decompose(witness)
        channels = residual.channels
        if not _accounted(residual):
            abstention = Abstention.UNACCOUNTED_RESIDUAL
        elif (operator := port.select(residual)) is None:
            abstention = Abstention.NO_OPERATOR
        elif operator.bound != 0:
            abstention = Abstention.NONZERO_BOUND
    # An operation of bound zero leaves the subject as it was, and the second witness certifies that.
    if port.witness(subject).digest != witness_digest:
        raise WitnessDriftError(f"the port {port.name!r} saw its subject change between two witnesses")
    return Decision(
        port=port.name,
        subject=witness.subject,
        witness_digest=witness_digest,
        channels=tuple(sorted((name, float(share)) for name, share in channels.items() if math.isfinite(share))),
        operator=operator.name if operator else None,
        action=Action.ABSTAIN if abstention else strongest([port.decide(witness)]),
        reasons=(str(abstention), *witness.findings) if abstention else witness.findings,
    )


class ReplayChain:
    """Runs ports, and keeps an append-only record of each run."""

    def __init__(self) -> None:
        self._records: list[PortRecord] = []

    @property
    def records(self) -> tuple[PortRecord, ...]:
        return tuple(self._records)

    @property
    def head(self) -> str:
        return self._records[-1].record_digest if self._records else GENESIS

    def run(self, port: Port[S], subject: S) -> PortRecord:
        """Take ``subject`` through the seven stages.

        Raises:
            WitnessDriftError: if a second witness differs from the first. Nothing is recorded then.
        """
        self._records.append(decide(port, subject).record(self.head))
        return self._records[-1]


def verify_replay_chain(records: Iterable[PortRecord], head: str) -> None:
    """Raise ReplayChainError unless ``records`` are the whole chain that ends at ``head``."""
    previous = GENESIS
    for number, record in enumerate(records, 1):
        if record.previous != previous or record.record_digest != _digest_of(record):
            raise ReplayChainError(f"record {number} was edited, or does not follow the one before it")
        previous = record.record_digest
    if previous != head:
        raise ReplayChainError("the chain does not end at its head, so records were cut off or added")


def hand_off(records: Sequence[PortRecord], head: str, subject: str, ports: Sequence[str]) -> Handoff:
    """The strongest restriction that any port put on ``subject``.

    It abstains on a broken chain, and unless each of ``ports`` has a record of this very subject.
    """
    try:
        verify_replay_chain(records, head)
    except ReplayChainError:
        return Handoff(Action.ABSTAIN, head)
    relevant = [record for record in records if record.subject == subject]
    complete = relevant and {record.port for record in relevant}.issuperset(ports)
    return Handoff(strongest(record.action for record in relevant) if complete else Action.ABSTAIN, head)
