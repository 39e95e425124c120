"""A person's edit of a held call, as the values that the tool will get and as the gate will record them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from turnkeel.actors.digest import fingerprint
from turnkeel.actors.messages import Arguments
from turnkeel.bridges.agents.adapters.attempts import PendingCall, Values
from turnkeel.runtime.api.edits import edit_of
from turnkeel.runtime.api.values import snapshot
from turnkeel.runtime.errors import Denied
from turnkeel.runtime.secrets.hiding import Secrets


class EditedCall(NamedTuple):
    arguments: Values
    approved: Arguments


class CallEditor:
    def __init__(self, attempt: PendingCall, secrets: Secrets) -> None:
        self._attempt = attempt
        self._secrets = secrets

    def alike(self, one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
        """Whether the gate would take them for the same arguments. Either may have its secrets hidden."""
        return fingerprint(self._secrets.hide(_plain(one))) == fingerprint(self._secrets.hide(_plain(other)))

    def validated(self, arguments: Mapping[str, Any]) -> Values:
        """Raises Denied if the tool would not take them."""
        try:
            values = self._attempt.validate(arguments)
            if problem := snapshot("", values).malformed:
                raise ValueError(problem)
        except Exception as error:
            raise Denied(self._attempt.tool, ("invalid_edit",), f"the user's edit is not valid: {error}") from error
        return values

    def replaced(self, held: Arguments, edit: Mapping[str, Any]) -> EditedCall:
        """An edit that gives the whole call. What it leaves as it was shown, and what a hook adds, stay as they were.

        They were shown after validation, and with secrets hidden, so they cannot be fed back in.
        """
        attempt = self._attempt
        same = edit.keys() - self.changes(held, edit).keys()
        values = self.validated({n: attempt.given.get(n, value) if n in same else value for n, value in edit.items()})
        changed = {name: value for name, value in values.items() if name not in same}
        kept = same | (held.keys() - attempt.given.keys())
        return EditedCall(
            {name: value for name, value in attempt.arguments.items() if name in kept} | changed,
            {name: value for name, value in held.items() if name in kept} | _plain(changed),
        )

    def amended(self, held: Arguments, changes: Mapping[str, Any]) -> EditedCall:
        """An edit that gives only what is to change."""
        values = self.validated({**self._attempt.given, **changes})
        changed = {name: values.get(name, value) for name, value in changes.items()}
        return EditedCall(self._attempt.arguments | changed, edit_of(held, changed))

    def changes(self, held: Arguments, edit: Mapping[str, Any]) -> Values:
        return {n: value for n, value in edit.items() if n not in held or not self.alike({n: value}, {n: held[n]})}

    def with_defaults(self, revision: EditedCall | None, approved: Arguments) -> EditedCall | None:
        """A default such as a fresh id comes out otherwise each time. The tool is to get the one that was approved."""
        attempt = self._attempt
        arguments = attempt.arguments if revision is None else revision.arguments
        defaults = {name: approved[name] for name in (approved.keys() & arguments) - attempt.given.keys()}
        drawn = self._secrets.reveal(self.changes(arguments, defaults), whole=False)
        if not drawn:
            return revision
        try:
            values = self.validated({**attempt.given, **drawn})
        except Denied:
            return revision
        kept = {name: value for name, value in values.items() if name in drawn and type(value) is type(arguments[name])}
        return EditedCall(arguments | kept, approved)


def _plain(values: Mapping[str, Any]) -> Arguments:
    return snapshot("", values).arguments
