"""``turnkeel allow``."""

import re
import shlex

import click

from turnkeel.bridges.agents.hooks.allowed import AllowedFile
from turnkeel.bridges.effects.commands.tools import is_a_shell
from turnkeel.bridges.terminal import one_line
from turnkeel.cli.configs import config_files, config_option, is_a_hooks, project_folders
from turnkeel.runtime.config.hook import AllowedPattern
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.errors import InputError, UnknownRequest

_ID = re.compile(r"(?=.*\d)[0-9a-f]{4,32}|[0-9a-f]{8,32}", re.IGNORECASE)
_LONGEST = 1000


@click.command("allow", context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="PATTERN", nargs=-1, type=click.UNPROCESSED)
@click.option("--everywhere", is_flag=True, help="In every project, and not only in this one.")
@click.option("--list", "as_list", is_flag=True, help="List what is allowed.")
@click.option("--remove", is_flag=True, help="Have it asked about again.")
@config_option
def command(words: tuple[str, ...], everywhere: bool, as_list: bool, remove: bool, config: str | None) -> None:
    """Stop the hook's question about a command, a tool, or the call that a question's id names.

    A pattern is a command's first words, as in "git push", or a tool's name, as in "mcp__linear__*". It does not allow
    a graver form of the command, such as `git push --force`, unless it names that.
    """
    if as_list == bool(words) or (as_list and remove):
        raise click.UsageError("give a PATTERN, or else --list")
    loaded = load_config(path := config_files(config)[0])
    file, folders = AllowedFile(path), project_folders()
    if as_list:
        click.echo("\n".join(map(_shown, file.read())) or "Nothing is allowed.")
        return
    text = words[0].strip() if len(words) == 1 else shlex.join(words)
    patterns, project = _of_question(text, loaded.store) if _ID.fullmatch(text) else ([_checked(text)], folders[0])
    meant = [AllowedPattern(pattern, "" if everywhere else project) for pattern in patterns]
    with file.changing() as allowed:
        if remove:
            places = ("",) if everywhere else ("", project, *folders)
            meant = [each for each in allowed if each.pattern in patterns and each.project in places]
            if not meant:
                raise InputError(text, "it is not allowed here; `turnkeel allow --list` shows what is")
        allowed[:] = [each for each in allowed if each not in meant] + ([] if remove else meant)
    click.echo("\n".join(f"{'No longer allowed' if remove else 'Allowed'} {_shown(each)}" for each in meant))
    if not is_a_hooks(path):
        click.echo(one_line(f"warning: this holds for a hook under {loaded.path}, and none was found", 400), err=True)


def _shown(allowed: AllowedPattern) -> str:
    return one_line(f"{f'in {allowed.project}' if allowed.project else 'everywhere'}: {allowed.pattern}", 2 * _LONGEST)


def _checked(pattern: str) -> str:
    if not pattern or len(pattern) > _LONGEST or pattern.startswith("-") or not pattern.isprintable():
        raise InputError("PATTERN", f"write a command or a tool's name, on one line of at most {_LONGEST:,} characters")
    if is_a_shell(pattern.split()[0].partition("(")[0]) and (len(pattern.split()) == 1 or "(" in pattern.split()[0]):
        raise InputError(pattern, 'a shell\'s commands are allowed one by one; write the command, as in "git push"')
    try:
        parts = shlex.split(pattern, posix=False)
    except ValueError:
        raise InputError(pattern, "its quotes do not pair") from None
    if any(part in ("&&", "||", "|", "&", ">", ">>") or part.endswith(";") for part in parts):
        raise InputError(pattern, "a pattern is one command; allow each part that is asked about by itself")
    return pattern


def _of_question(id: str, location: str) -> tuple[list[str], str]:
    """The patterns that would have let its call run, and the project in which it was asked."""
    from turnkeel.actors.clarify.context import Reason
    from turnkeel.bridges.effects.commands.places import workspace_of
    from turnkeel.bridges.review.activity import place_of
    from turnkeel.runtime.api.approvals import Approvals
    from turnkeel.runtime.journal.opening import open_store

    with open_store(location) as store:
        try:
            request = Approvals(store).one(id)
        except UnknownRequest:
            raise InputError(id, "it is the id of no one question; `turnkeel log` shows each with its id") from None
        folder = place_of(store, request.session)["folder"]
    held = request.held
    if held.rules:
        raise InputError(id, f"the config's rule {held.rules[0]!r} asks about this call; change that rule")
    if not {Reason.UNTRUSTED_TARGET, Reason.PRIVATE_DATA_SENT}.isdisjoint(held.reasons):
        raise InputError(id, f"the flow check asks about this call ({one_line(held.detail, 300)}); change its labels")
    if held.effects is None or not held.effects.patterns:
        fix = "approve it each time, or give a pattern of your own"
        raise InputError(id, f"no pattern stands for just this call ({one_line(held.detail, 300)}); {fix}")
    return list(held.effects.patterns), (workspace_of(folder, widen=True) if folder else project_folders())[0]
