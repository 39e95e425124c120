"""``turnkeel desk``."""

import logging
import signal
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import click
import trio

from turnkeel.actors.printing import printable
from turnkeel.bridges.extras import needs
from turnkeel.runtime.api.approvals import Approvals
from turnkeel.runtime.api.health import StoreProbe
from turnkeel.runtime.config.loading import Config, load_config
from turnkeel.runtime.errors import ConfigError, InputError
from turnkeel.runtime.journal.opening import open_store


@click.command("desk", context_settings={"show_default": True})
@click.option("--config", required=True, metavar="FILE", help="A turnkeel.toml, which names the approvers.")
@click.option(
    "--port",
    required=True,
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port to listen on. 0 picks a free one.",
)
@click.option("--store", metavar="FILE", help="Overrides the config's store: a path or a postgresql:// URL.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Where to listen.")
def command(config: str, port: int, store: str | None, host: str) -> None:
    """Serve the page on which people answer held calls, and the approval routes under /_turnkeel/.

    Each approver signs in with the token in the variable that their [approvers.NAME] token_env names. With a
    [notify] table, the desk also posts the store's events.
    """
    with needs("serve", "turnkeel desk"):
        from turnkeel.bridges.review.desk.app import Desk
        from turnkeel.bridges.serving import exposure, listen, serve, url_of

    logging.basicConfig(format="%(levelname)s: %(message)s")
    loaded = load_config(config, store=store)
    desk = Desk(loaded.settings, lambda: approvals, partial(StoreProbe(loaded.store).health, loaded.settings.timeout))
    lines = list(desk.approvers.warnings)
    if not desk.approvers:
        fix = 'add [approvers.NAME] with token_env = "NAME_TOKEN", and set that variable'
        raise InputError(config, " ".join([*lines, f"Nobody could sign in; {fix}"]))
    with listen(host, port) as listener, open_store(loaded.store, create=True) as opened:
        approvals = Approvals(opened)
        lines = [f"turnkeel desk: {url_of(listener)}/ for {opened.name}", *lines, *exposure(listener, "tokens")]

        async def until_signalled() -> None:
            with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
                click.echo(printable("\n".join(lines)), err=True)
                await anext(signals)

        with _posting_events(loaded, f"{url_of(listener)}/"):
            trio.run(serve, desk, listener, until_signalled)


@contextmanager
def _posting_events(config: Config, url: str) -> Iterator[None]:
    """A desk that lacks the webhook's key still takes answers, and leaves the events to a process that has it."""
    with ExitStack() as stack:
        if config.notify.webhook:
            from turnkeel.bridges.review.desk.delivery import Dispatcher

            try:
                stack.enter_context(closing(Dispatcher(config, config.store, desk=url))).start()
            except ConfigError as error:
                logging.getLogger("turnkeel").warning("this desk posts no events: %s", error)
        yield
