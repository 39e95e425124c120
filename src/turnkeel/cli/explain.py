"""``turnkeel explain``."""

import json
from collections.abc import Iterator
from typing import Any

import click

from turnkeel.actors.messages import Arguments
from turnkeel.actors.modes import Actor, Mode
from turnkeel.actors.printing import printable
from turnkeel.cli.configs import config_files, config_option, is_a_hooks
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import read_call

_HEADLINES = {"allow": "runs", "ask": "is held for a person", "deny": "is refused"}


def _object(_: click.Context, parameter: click.Parameter, text: str) -> Arguments:
    call = read_call("", "", text)
    if call.malformed:
        where = parameter.opts[0] if isinstance(parameter, click.Option) else parameter.human_readable_name
        raise InputError(where, f"""{call.malformed}; write one JSON object, as in '{{"amount": 40}}'""")
    return call.arguments


@click.command("explain")
@click.argument("tool")
@click.argument("arguments", metavar="ARGUMENTS_JSON", default="{}", callback=_object)
@config_option
@click.option("--said", metavar="TEXT", help="The user's latest message.")
@click.option("--operator", metavar="TEXT", help="The system prompt.")
@click.option("--result", metavar="TOOL TEXT", nargs=2, multiple=True, help="What a tool returned before. Repeatable.")
@click.option("--user", metavar="NAME", default="", help="Whose call it is.")
@click.option("--session", metavar="ID", default="", help="Which session it is in.")
@click.option("--agent", metavar="NAME", default="", help="What the rules see as `agent`.")
@click.option("--context", metavar="JSON", default="{}", callback=_object, help="What the rules see as `context`.")
@click.option("--flagged", is_flag=True, help="Let the rules see `flagged` as true.")
@click.option("--all", "every_rule", is_flag=True, help="Also name the tool's rules that did not decide.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(
    tool: str,
    arguments: Arguments,
    config: str | None,
    said: str | None,
    operator: str | None,
    result: tuple[tuple[str, str], ...],
    user: str,
    session: str,
    agent: str,
    context: Arguments,
    flagged: bool,
    every_rule: bool,
    as_json: bool,
) -> None:
    """Print what enforce would do with one call, and why: allow, ask or deny.

    Nothing is run or recorded. Limits and the backstop stand as they do in the config's store, if there is one. Under
    a hook's config, or for a coding agent's own tool, it judges as the hook would.
    """
    from turnkeel.actors.clarify.tools import table_for
    from turnkeel.bridges.agents.hooks.config import hook_config
    from turnkeel.bridges.effects.commands.tools import is_a_hosts
    from turnkeel.bridges.review.explanation import CallContext, explain
    from turnkeel.runtime.config.coverage import idle, misspelt
    from turnkeel.runtime.config.loading import load_config
    from turnkeel.runtime.turn.assumptions import strict_settings

    loaded = load_config(path := config_files(config)[0])
    if loaded.has_mode and (is_a_hooks(path) or (is_a_hosts(tool, arguments) and not table_for(loaded.settings, tool))):
        loaded = hook_config(path)
    settings = strict_settings(loaded.settings)
    for warning in [*idle(settings), *misspelt(settings, tool)]:
        click.echo(f"warning: {printable(warning)}", err=True)
    given = CallContext(
        session=session,
        user=user,
        context=context,
        agent=agent,
        flagged=flagged,
        prompt=operator,
        said=said,
        results=result,
    )
    account = explain(loaded, tool, arguments, given)
    if as_json:
        click.echo(json.dumps(account))
        return
    click.echo(f"{account['verdict']}: {_line(tool)} {_HEADLINES[account['verdict']]}")
    for title, text in _rows(account, every_rule):
        _row(title, text)
    if settings.identity.calibrated and settings.mode_of(Actor.IDENTITY) is Mode.ENFORCE:
        _row("note", "the identity gate may also object, but it needs the whole conversation")
    if loaded.settings.mode is not Mode.ENFORCE:
        _row("note", f'that is under enforce; the config has mode = "{loaded.settings.mode}"')


def _row(title: str, text: str) -> None:
    click.echo(f"  {title:<9}{_line(text)}")


def _line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def _rows(account: dict[str, Any], every_rule: bool) -> Iterator[tuple[str, str]]:
    yield "why", account["why"]
    yield from (("rule", name) for name in account["rules"])
    yield from (("failure", detail) for detail in account["failures"] if detail not in account["why"])
    if every_rule:
        yield from (("other", f"the rule {name!r} did not decide") for name in account["other_rules"])
    kind = "irreversible" if account["irreversible"] else "reversible"
    if account["effects"]:
        kind += f" ({', '.join(account['effects'])})"
    yield "call", f"{kind}, under [tools.{account['table']}]" if account["table"] else f"{kind}: the tool has no table"
    if account["sources"]:
        tools = {name: f" (from {tool})" for name, tool in account["source_tools"].items()}
        yield "sources", ", ".join(f"{name}: {kind}{tools.get(name, '')}" for name, kind in account["sources"].items())
    for name, used in account["limits"].items():
        yield "count", f"{name!r} stands at {used['calls']}, with a total of {used['total']:.15g}"
