"""Docker and its like. A container that the session started, or an image that it built, is its own to remove."""

from turnkeel.actors.commands import EffectKind
from turnkeel.bridges.effects.commands.files import Machine
from turnkeel.bridges.effects.commands.outcome import COMPUTED
from turnkeel.bridges.effects.commands.programs.invocation import TYPED, ProgramCall
from turnkeel.bridges.effects.commands.programs.table import Program

_ENDING = {"stop": "container", "restart": "container", "kill": "container", "rm": "container", "rmi": "image"}


def _is_here(call: ProgramCall) -> bool:
    """Whether nothing in the command points it at another machine's daemon."""
    is_pointed = call.has("-H", "--host", "--context", "-c", "--remote", "--url", "--connection")
    is_assigned = any(name.startswith(("DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_")) for name in call.files.assigned)
    return call.files.machine is Machine.THIS and not (is_pointed or is_assigned)


def _contains(call: ProgramCall, program: Program) -> None:
    """``docker run`` and ``docker exec``. The files in a container may be the machine's own, through a mount."""
    own = call.part(call.words, program.valued | {"-v"})
    own.note(EffectKind.RUNS_CODE)
    verb = next(index for index, word in enumerate(own.operands) if word in ("run", "exec"))
    inner = own.rest(verb + 2)
    outer = call.part(call.words[: len(call.words) - len(inner)], program.valued | {"-v"})
    command, scope = [*own.values("--entrypoint"), *inner], call.scope.elsewhere()
    if _is_here(outer):
        if own.operands[verb] == "run":
            _launch(call, "container", outer.values("--name"))
        # A variable may send a client in it to any server.
        if own.operands[verb] == "exec" and not any("HOST" in each for each in outer.values("-e", "--env")):
            scope.files.machine = Machine.CONTAINER
    if not command and call.stdin == TYPED and own.has("-i", "--interactive"):
        command = ["sh"]
    call.shell.run(command[1:] if command[:1] == ["--"] else command, scope, call.stdin)


def _builds(call: ProgramCall, program: Program) -> None:
    call.note(EffectKind.RUNS_CODE)
    if _is_here(call):
        _launch(call, "image", call.part(call.words, program.valued | {"-t", "--tag"}).values("-t", "--tag"))


def _launch(call: ProgramCall, thing: str, names: list[str]) -> None:
    call.files.outcome.launched += [_known_as(thing, name) for name in names[:8] if COMPUTED not in name]


def _known_as(thing: str, name: str) -> str:
    return f"{thing} {name.removesuffix(':latest')}"


def ends_its_own(call: ProgramCall) -> bool:
    """Whether all that the command stops or removes is what the session launched."""
    is_grouped = call.operands[:1] in (["container"], ["image"])
    own = call.part(call.words, ())
    verb, *names = own.operands[is_grouped:] or [""]
    thing = call.operands[0] if is_grouped and verb in _ENDING else _ENDING.get(verb)
    if thing is None or not names or not _is_here(call):
        return False
    launched = call.files.losses.footprint.launched
    is_plain = all(name in ("-f", "--force") for name, _ in own.options)
    return is_plain and all(_known_as(thing, name) in launched for name in names)


READERS = {"contains": _contains, "builds": _builds}
