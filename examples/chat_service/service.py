"""A support chat that holds a refund, shows a button, takes an answer from the desk, and resumes by itself.

Start as many workers as you like on one ``--data`` folder. Any of them serves any chat, and any may be killed. A chat's
address is all that names its customer here: put your own sign-in before it. Needs turnkeel[serve,pydantic-ai].
"""

import argparse
import asyncio
import fcntl
import json
import logging
import os
import sqlite3
import threading
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from hypercorn import Config
from hypercorn.asyncio import serve
from pydantic_ai import Agent, DeferredToolRequests, ModelMessagesTypeAdapter
from stand_in import MODEL
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from turnkeel import Keel, KeelError, UnknownRequest
from turnkeel.pydantic_ai import capability

os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"
HERE = Path(__file__).parent
ORDERS = {"A-1001": 40.0, "A-1002": 250.0}
LONGEST_MESSAGE = 4_000
SUPERVISOR = "A supervisor must approve that. I will tell you here."
TABLES = """
CREATE TABLE IF NOT EXISTS chats (id TEXT PRIMARY KEY, history BLOB, lines TEXT, held TEXT);
CREATE TABLE IF NOT EXISTS refunds (id TEXT, amount REAL);
"""


class Shop:
    def __init__(self, keel: Keel, data: Path, model: Any) -> None:
        self.keel, self.data = keel, data
        with self.database() as database:
            database.executescript(TABLES)
        self.agent = Agent(
            model,
            instructions="You refund orders that arrived broken. Look the order up first.",
            tools=[self.get_order, self.refund_order],
            output_type=[str, DeferredToolRequests],
            capabilities=[capability(keel, user=lambda run: customer(run.conversation_id))],
        )

    def get_order(self, order: str) -> dict[str, Any] | str:
        """Look up an order."""
        return {"id": order, "total": ORDERS[order]} if order in ORDERS else "There is no such order."

    def refund_order(self, order: str, amount: float) -> str:
        """Refund an order."""
        with self.database() as database:
            database.execute("INSERT INTO refunds VALUES (?, ?)", (order, amount))
        return f"I have refunded {amount:g} on {order}."

    def view(self, chat: str) -> dict[str, Any]:
        """What the page shows: the lines so far, and a pair of buttons for each question that is the customer's."""
        asks = self.keel.session(chat, user=customer(chat)).pending()
        return {"lines": self.load(chat)[1], "buttons": [ask.id for ask in asks if not ask.roles]}

    def click(self, chat: str, request: str, confirm: bool) -> None:
        """This only answers. The chat goes on as it does for an answer from the desk."""
        session = self.keel.session(chat, user=customer(chat))
        with suppress(UnknownRequest):  # a second click, or an answer from the desk came first
            (session.confirm if confirm else session.reject)(request, by=session.user)

    def turn(self, chat: str, typed: str | None = None, answered: str | None = None) -> None:
        """Run the agent on what the customer typed, or on the answer to a request, unless another worker has."""
        session = self.keel.session(chat, user=customer(chat))
        with self.locked(chat):
            history, lines, held = self.load(chat)
            if typed is None and answered not in held:
                return
            # The model hears in this run of each request that has ended by now.
            waiting = [id for id in held if session.wait(id, timeout=0) == "waiting"]
            messages = ModelMessagesTypeAdapter.validate_json(history)
            result = self.agent.run_sync(typed, message_history=messages, conversation_id=chat)
            lines += [] if typed is None else [["customer", typed]]
            lines += [["agent", result.output]] if isinstance(result.output, str) else []
            for request in asked_in(result.output):
                if typed is not None or request["request"] not in held:
                    said = SUPERVISOR if request["roles"] else request["question"]
                    session.agent_said(said)
                    lines.append(["agent", said])
                    waiting.append(request["request"])
            row = chat, result.all_messages_json(), json.dumps(lines), json.dumps(list(set(waiting)))
            with self.database() as database:
                database.execute("INSERT OR REPLACE INTO chats VALUES (?, ?, ?, ?)", row)

    def resume_chats(self, stopping: threading.Event) -> None:
        """A worker reads the events from the first, and so finishes whatever a dead one left."""
        seen = 0
        while not stopping.wait(0.2):
            try:
                for event in self.keel.events(after=seen):
                    # A request is superseded when its call has run anyway, as on a typed yes.
                    has_ended = event["type"] in ("approval.answered", "approval.expired")
                    if has_ended and event["data"].get("outcome") != "superseded":
                        self.turn(event["data"]["session"], answered=event["data"]["id"])
                    seen = event["sequence"]
            except Exception:
                logging.exception("a chat could not be resumed, and will be tried again")
                stopping.wait(5)

    def load(self, chat: str) -> tuple[bytes, list[list[str]], list[str]]:
        with self.database() as database:
            row = database.execute("SELECT history, lines, held FROM chats WHERE id = ?", (chat,)).fetchone()
        return (row[0], json.loads(row[1]), json.loads(row[2])) if row else (b"[]", [], [])

    @contextmanager
    def database(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.data / "shop.db", timeout=30)) as connection, connection:
            yield connection

    @contextmanager
    def locked(self, chat: str) -> Iterator[None]:
        """One turn of a chat at a time. The system frees the lock of a worker that dies."""
        with (self.data / f"{uuid.UUID(chat)}.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield


def asked_in(output: str | DeferredToolRequests) -> list[dict[str, Any]]:
    return [] if isinstance(output, str) else [each["turnkeel"] for each in output.metadata.values()]


def customer(chat: str | None) -> str:
    return f"customer of {chat}"


def application(shop: Shop) -> Starlette:
    async def chat(request: Request) -> Response:
        id = str(request.path_params["id"])
        try:
            match await request.json() if request.method == "POST" else None:
                case {"text": str(text)} if 0 < len(text) <= LONGEST_MESSAGE:
                    await run_in_threadpool(shop.turn, id, text)
                case {"request": str(asked), "confirm": bool(confirm)}:
                    await run_in_threadpool(shop.click, id, asked, confirm)
                case _ if request.method == "POST":
                    return JSONResponse({"error": "send a short text, or a request and confirm"}, 400)
            return JSONResponse(await run_in_threadpool(shop.view, id))
        except (KeelError, json.JSONDecodeError) as error:
            return JSONResponse({"error": str(error)}, 409 if isinstance(error, KeelError) else 400)

    def health(_: Request) -> Response:
        found = shop.keel.health()
        return JSONResponse({"status": found["status"]}, 200 if found else 503)

    routes = [
        Route("/", lambda _: RedirectResponse(f"/{uuid.uuid4()}")),
        Route("/health", health),
        Route("/{id:uuid}", lambda _: FileResponse(HERE / "chat.html")),
        Route("/{id:uuid}/chat", chat, methods=["GET", "POST"]),
    ]
    return Starlette(routes=routes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--data", type=Path, required=True, help="the folder that the workers share")
    parser.add_argument("--config", default=HERE / "turnkeel.toml")
    parser.add_argument("--model", help="a model's name for pydantic-ai, in place of the stand-in")
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)
    with Keel(options.config, store=options.data / "turnkeel.db") as keel:
        shop, stopping = Shop(keel, options.data, options.model or MODEL), threading.Event()
        resuming = threading.Thread(target=shop.resume_chats, args=(stopping,))
        resuming.start()
        try:
            asyncio.run(serve(application(shop), Config.from_mapping(bind=f"127.0.0.1:{options.port}")))  # type: ignore[arg-type]
        finally:
            stopping.set()
            resuming.join()


if __name__ == "__main__":
    main()
