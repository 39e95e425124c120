"""The errors that reach a caller."""

from typing import Any


class KeelError(Exception):
    """The base of every error that turnkeel raises."""


class InputError(KeelError):
    """A file or an option cannot be used. The command line prints it and exits 2.

    ``where`` names the file and the line or key; ``problem`` says what is wrong and how to fix it.
    """

    def __init__(self, where: str, problem: str) -> None:
        super().__init__(where, problem)
        self.where = where
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.where}: {self.problem}"


class ConfigError(InputError):
    """The config, or a file that it names, cannot be used."""


class StoreError(KeelError):
    """The store cannot be read or written."""


class StoreDamaged(StoreError):
    """The store's file is cut or corrupt."""


class SessionError(KeelError):
    """A session is used in a way that cannot work: as another user, or while its Keel is not open."""


class UnknownRequest(KeelError):
    """No request with this id waits for an answer in this session."""


class ExpiredRequest(UnknownRequest):
    """The request was not answered in time. Make the call again to open a new one."""


class NotPermitted(KeelError):
    """The person lacks a role that the request asks for. It stays open."""


class BarredEdit(NotPermitted):
    """The edited call could never run, whoever approved it. The request stays open."""


class Denied(KeelError):
    """The call did not run, and a confirmation would not change that. ``reasons`` names each failed condition."""

    def __init__(self, tool: str, reasons: tuple[str, ...], detail: str, rules: tuple[str, ...] = ()) -> None:
        super().__init__(tool, reasons, detail, rules)
        self.rules = rules
        self.tool = tool
        self.reasons = reasons
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.tool} was not run: {self.detail}"


class NeedsConfirmation(KeelError):
    """The call did not run, and waits for the user to confirm ``slots``.

    Confirm ``id``, then call again with the same ``arguments``. ``offered`` holds the values that this user chose
    last time, to show beside the new ones. ``expires`` is in seconds since the epoch.

    ``question`` is what to ask the user. ``consent`` is "unclear" if they may well have agreed already, and otherwise
    "none". ``exchange`` is what the agent last said to them and their reply, by which to judge that. Whoever confirms
    must have each of the ``roles``.
    """

    def __init__(
        self,
        id: str,
        tool: str,
        arguments: dict[str, Any],
        slots: tuple[str, ...],
        offered: dict[str, Any],
        expires: float,
        session: str,
        detail: str = "",
        rules: tuple[str, ...] = (),
        question: str = "",
        consent: str = "none",
        exchange: tuple[str, ...] = (),
        reasons: tuple[str, ...] = (),
        roles: tuple[str, ...] = (),
    ) -> None:
        more = question, consent, exchange, reasons, roles
        super().__init__(id, tool, arguments, slots, offered, expires, session, detail, rules, *more)
        self.question = question
        self.consent = consent
        self.exchange = exchange
        self.reasons = reasons
        self.roles = roles
        self.rules = rules
        self.id = id
        self.session = session
        self.detail = detail
        self.tool = tool
        self.arguments = arguments
        self.slots = slots
        self.offered = offered
        self.expires = expires

    def __str__(self) -> str:
        why = self.detail or f"the user must confirm {', '.join(self.slots) or 'the call'}"
        why = why.replace(f"{self.tool} needs confirmation", "it needs confirmation")
        return f"{self.tool} was not run: {why}. Make the same call again once a person approves it (request {self.id})"


class Rejected(Denied):
    """A person has rejected this call, so nobody is asked again. If they change their mind, confirm ``ask``."""

    def __init__(self, ask: NeedsConfirmation, reasons: tuple[str, ...]) -> None:
        super().__init__(ask.tool, reasons, ask.detail, ask.rules)
        self.args, self.ask = (ask, reasons), ask


class StillRejected(NeedsConfirmation, Denied):
    """``Rejected``, as the library raises it: code that catches either of its bases can deal with it."""

    def __init__(self, *arguments: Any) -> None:
        vars(self).update(vars(NeedsConfirmation(*arguments)))
        self.args = arguments

    def __str__(self) -> str:
        return Denied.__str__(self)


class Falsified(KeelError):
    """The call ran, but a probe did not find its declared effect. ``result`` is what the tool returned."""

    def __init__(self, tool: str, detail: str, result: Any) -> None:
        super().__init__(tool, detail, result)
        self.tool = tool
        self.detail = detail
        self.result = result

    def __str__(self) -> str:
        return f"{self.tool} ran, but its claim is FALSIFIED: {self.detail}"
