"""The command line.

Each command lives in its own module, which is imported only when it runs. A command checks its options and calls the
bridges or the runtime. A ``KeelError`` from it is printed as one line, with exit code 2. The help is also the manual's
reference, so run ``python docs/generate.py`` after changing it.
"""

import importlib
from collections.abc import Mapping
from typing import Any

import click

_COMMANDS = {
    "audit": "Report what enforce would have done in recorded conversations.",
    "init": "Draft a config from the tools seen in conversations.",
    "calibrate": "Set the identity gate's thresholds from benign conversations.",
    "explain": "Print the verdict on one call, and why.",
    "run": "Run scenarios through the live runtime.",
    "serve": "Proxy a model provider's HTTP API.",
    "mcp": "Proxy an MCP server.",
    "hook": "Guard a coding agent through its own hooks.",
    "status": "Show whether the hook is at work, and what needs attention.",
    "log": "Show what agents did in this project.",
    "allow": "Stop the hook's question about a command or a tool.",
    "undo": "Take back what a call did to the workspace.",
    "diff": "Show what a call changed in the workspace.",
    "desk": "Serve the page on which people answer held calls.",
    "approvals": "List, confirm, edit or reject held calls.",
    "gate": "Judge a stream of your own versors.",
    "verify": "Check a journal's hash chain.",
    "export": "Print a journal as JSON Lines.",
    "replay": "Recompute a journal, or show what a new config would change.",
    "report": "Write the HTML report for a journal.",
    "prune": "Erase old sessions, or one person, from a journal.",
    "eval": "Run an evaluation.",
}


class LazyGroup(click.Group):
    """A group whose commands are the ``command`` of the modules in ``package``."""

    def __init__(self, *args: Any, package: str, summaries: Mapping[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._package = package
        self._summaries = summaries

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._summaries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._summaries:
            return None
        command: click.Command = importlib.import_module(f"{self._package}.{cmd_name.replace('-', '_')}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(self._summaries.items()))

    def invoke(self, ctx: click.Context) -> Any:
        from turnkeel.actors.printing import printable
        from turnkeel.runtime.errors import KeelError

        try:
            return super().invoke(ctx)
        except KeelError as error:
            click.echo(f"error: {printable(str(error))}", err=True)
            ctx.exit(2)


@click.group(
    "turnkeel",
    cls=LazyGroup,
    package=__name__,
    summaries=_COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="turnkeel")
def main() -> None:
    """Did the agent leave its task, act without consent, or claim work that it did not do?

    Exit codes: 0 done, 1 a check failed, 2 bad input.
    """
