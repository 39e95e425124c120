"""Who is asking, by the token that they send."""

import hashlib
import hmac
import os
from collections.abc import Mapping

from attrs import frozen
from starlette.exceptions import HTTPException

from turnkeel.actors.clarify.rules.settings import ApproverSettings
from turnkeel.runtime.errors import ConfigError

OPERATOR_VARIABLE = "TURNKEEL_APPROVAL_TOKEN"
_CHALLENGE = {"www-authenticate": "Bearer"}


@frozen
class Approver:
    name: str
    """Empty for whoever holds the proxy's own token."""
    roles: tuple[str, ...] = ()

    def lacks(self, roles: tuple[str, ...]) -> list[str]:
        return [role for role in roles if role not in self.roles]


def _digest(token: bytes) -> bytes:
    """Digests have one length, so comparing them does not tell the token's."""
    return hashlib.sha256(token.strip()).digest()


def _from_another_site(headers: Mapping[str, str]) -> bool:
    """Browsers say so themselves over HTTPS and on loopback. Elsewhere they send only the origin."""
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


class Approvers:
    """Those of the config whose token is in the environment. Only digests are kept.

    Raises:
        ConfigError: if two have one token, since the journal could not say which of them answered.
    """

    def __init__(self, tables: Mapping[str, ApproverSettings], operator_token: str = "") -> None:
        self._known: dict[bytes, Approver] = {}
        self.warnings: list[str] = []
        if operator_token.strip():
            self._known[_digest(os.fsencode(operator_token))] = Approver("")
        for name, table in tables.items():
            if token := os.environ.get(table.token_env or "", "").strip():
                approver = Approver(name, table.roles)
                if (other := self._known.setdefault(_digest(os.fsencode(token)), approver)) is not approver:
                    problem = f"{table.token_env} holds the same token as {other.name or OPERATOR_VARIABLE}"
                    raise ConfigError(f"approvers.{name}.token_env", f"{problem}; give each their own")
            elif table.token_env:
                self.warnings.append(f"{table.token_env} is not set, so {name} cannot sign in.")

    def __bool__(self) -> bool:
        return bool(self._known)

    def identify(self, headers: Mapping[str, str]) -> Approver:
        if not self._known:
            fix = f"start with {OPERATOR_VARIABLE} set, or with the token_env of an [approvers.NAME]"
            raise HTTPException(403, f"the approval routes are closed; {fix}")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        given = _digest(token.encode("latin-1"))
        found = [approver for known, approver in self._known.items() if hmac.compare_digest(known, given)]
        if not found or scheme.lower() != "bearer":
            raise HTTPException(401, "send an approver's token as Authorization: Bearer TOKEN", _CHALLENGE)
        if found[0].name and _from_another_site(headers):
            raise HTTPException(403, "a page of another site may not act for an approver")
        return found[0]
