"""``turnkeel serve``."""

import logging
import math
import os
import queue
import signal
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress

import click
import trio
from attrs import evolve

from turnkeel.bridges.extras import needs
from turnkeel.bridges.keel import Keel
from turnkeel.cli import telemetry
from turnkeel.runtime.config.loading import load_config


def _seconds(_: click.Context, option: click.Parameter, value: float) -> float:
    if not (0 < value < math.inf or (value == 0 and option.name == "drain")):
        raise click.BadParameter("write a number of seconds above 0")
    return value


@click.command("serve", context_settings={"show_default": True})
@click.option("--upstream", required=True, metavar="URL", help="The provider. A request's path is appended to it.")
@click.option(
    "--port",
    required=True,
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port to listen on. 0 picks a free one.",
)
@click.option(
    "--mode",
    type=click.Choice(["off", "observe", "enforce"]),
    help="Overrides the config's mode. With neither, it is off.",
)
@click.option("--config", metavar="FILE", help="The config, a turnkeel.toml.")
@click.option("--store", metavar="FILE", help="Overrides the config's store: a path or a postgresql:// URL.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Where to listen.")
@click.option(
    "--max-body",
    default=50 << 20,
    type=click.IntRange(1),
    metavar="BYTES",
    help="The largest model request or judged reply, after decompression.",
)
@click.option(
    "--timeout", default=600.0, callback=_seconds, metavar="SECONDS", help="How long the upstream may be silent."
)
@click.option(
    "--drain", default=25.0, callback=_seconds, metavar="SECONDS", help="How long open requests get at shutdown."
)
@telemetry.option
def command(
    upstream: str,
    port: int,
    mode: str | None,
    config: str | None,
    store: str | None,
    host: str,
    max_body: int,
    timeout: float,
    drain: float,
    otel: bool,
) -> None:
    """Proxy OpenAI Chat Completions and Responses, and Anthropic Messages.

    Other routes pass through, but under enforce not with a reply that carries tool calls. Clients name their session
    in the x-turnkeel-session header. Health, metrics and approvals are under /_turnkeel/, and the approval routes are
    closed unless TURNKEEL_APPROVAL_TOKEN is set or the config names approvers.
    """
    with needs("serve", "turnkeel serve"):
        from turnkeel.bridges import serving
        from turnkeel.bridges.agents.proxy import app, server
        from turnkeel.bridges.agents.proxy.transport.upstream import Upstream
        from turnkeel.bridges.review.desk.approvers import OPERATOR_VARIABLE

    logging.basicConfig(format="%(levelname)s: %(message)s")
    provider = Upstream(upstream, timeout)
    loaded = load_config(config, mode=mode, store=store)
    keel = Keel(evolve(loaded, undo=None))
    keel._tools_run_here = False
    token = os.environ.get(OPERATOR_VARIABLE, "").strip()
    with serving.listen(host, port) as listener, telemetry.exported(keel, otel), keel:
        proxy = app.Proxy(keel, provider, limit=max_body, timeout=timeout, token=token)
        lines = [f"turnkeel ({keel.mode}): {serving.url_of(listener)} -> {provider.name}"]
        if keel.mode == "off":
            lines.append("Nothing is recorded or checked; add --mode observe to begin.")
        elif keel.mode == "enforce" and not proxy.desk.approvers:
            lines.append(f"{OPERATOR_VARIABLE} is not set, so answer held calls with `turnkeel approvals`.")
        lines += proxy.desk.approvers.warnings
        if keel.mode != "off" and keel._config.proxy.unjudged:
            lines.append(f"These routes pass unjudged: {', '.join(keel._config.proxy.unjudged)}")
        if loaded.undo is not None and loaded.undo.enabled:
            lines.append("[undo] has no effect here, since the client runs its tools out of this proxy's sight.")
        lines += serving.exposure(listener, "keys")
        try:
            _until_signalled(
                lambda stop: server.serve(proxy, listener, stop, drain),
                "\n".join(lines),
                drain + 2 * server.LAST_WORDS_SECONDS,
            )
        finally:
            proxy.close()


def _until_signalled(
    serve: Callable[[Callable[[], Awaitable[None]]], Awaitable[None]], banner: str, patience: float
) -> None:
    """Serve on a thread that can be left behind: a write to a client that has stopped reading cannot be cancelled.

    The first signal begins the drain, and a second one ends it.
    """
    stopping = threading.Event()
    # Unlike an event, this kind of queue is safe to use from a signal handler.
    news: queue.SimpleQueue[BaseException | bool] = queue.SimpleQueue()

    async def stop() -> None:
        await trio.to_thread.run_sync(stopping.wait, abandon_on_cancel=True, limiter=trio.CapacityLimiter(1))

    def run() -> None:
        try:
            trio.run(serve, stop)
            news.put(False)
        except BaseException as error:
            news.put(error)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: news.put(True))
    threading.Thread(target=run, name="turnkeel-proxy", daemon=True).start()
    click.echo(banner, err=True)
    if (outcome := news.get()) is True:
        stopping.set()
        with suppress(queue.Empty):
            outcome = news.get(timeout=patience)
    if isinstance(outcome, BaseException):
        raise outcome
