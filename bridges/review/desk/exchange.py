"""One request to the desk and its reply, apart from any server."""

import hashlib
import json
from typing import Any

from attrs import Factory, frozen

from turnkeel.runtime.turn.conversation import read_call

MAX_BODY = 1 << 20


class DeskError(Exception):
    """The request ends with this HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@frozen
class DeskResponse:
    status: int
    body: bytes
    headers: dict[str, str] = Factory(dict)


def json_reply(value: object, status: int = 200, **headers: str) -> DeskResponse:
    return DeskResponse(status, json.dumps(value).encode(), {"content-type": "application/json", **headers})


def error_reply(refusal: DeskError) -> DeskResponse:
    """In the shape of the proxy's other errors."""
    kind = "server_error" if refusal.status >= 500 else "invalid_request_error"
    error = {"message": f"turnkeel: {refusal}", "type": kind, "param": None, "code": "turnkeel"}
    challenge = {"www-authenticate": "Bearer"} if refusal.status == 401 else {}
    return json_reply({"error": error}, refusal.status, **challenge)


@frozen
class DeskRequest:
    method: str
    query: dict[str, list[str]]
    headers: dict[str, str] = Factory(dict)
    body: bytes = b""

    def expect(self, method: str) -> None:
        if self.method != method and (self.method, method) != ("HEAD", "GET"):
            raise DeskError(405, f"this route takes {method}")

    def fields(self, example: str, **types: type) -> dict[str, Any]:
        """The body: empty, or one JSON object with no keys but those of ``types``."""
        try:
            read = read_call("", "", self.body.decode("utf-8-sig").strip() or "{}")
        except UnicodeDecodeError:
            raise DeskError(400, "the body cannot be read: it is not UTF-8") from None
        if read.malformed or not all(isinstance(value, types.get(key, ())) for key, value in read.arguments.items()):
            raise DeskError(400, f"send no body, or one JSON object as in {example}")
        return read.arguments

    def unless_known(self, value: object) -> DeskResponse:
        """``value``, or 304 for a client that has it already."""
        reply = json_reply(value)
        tag = f'"{hashlib.sha256(reply.body).hexdigest()[:32]}"'
        if self.headers.get("if-none-match") == tag:
            return DeskResponse(304, b"", {"etag": tag})
        return DeskResponse(200, reply.body, reply.headers | {"etag": tag})
