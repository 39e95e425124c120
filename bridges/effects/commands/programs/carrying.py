"""What one program does with secrets: which it takes from files, and whether it prints or sends what it has."""

import re
from collections.abc import Iterator, Sequence

from turnkeel.actors.commands import EffectKind
from turnkeel.actors.text.words import load, word_set
from turnkeel.bridges.effects.commands.globs import is_glob
from turnkeel.bridges.effects.commands.http import host_of, hosts_in
from turnkeel.bridges.effects.commands.outcome import COMPUTED, Leeway
from turnkeel.bridges.effects.commands.programs.invocation import ProgramCall
from turnkeel.bridges.effects.commands.secrets import Secret, may_name_credentials

_LISTS = {name: word_set(text) for name, text in load(__package__, "carrying").items()}
_MAX_WORDS = 200
_NAMES_ONLY = re.compile(r"\^\(?(?:\[[^\]]*\]|\\w|\w)(?:\[[^\]]*\]|\\w|\\?[*+)]|\w)*(?:=|\(\?==\))?")
_MASKING = re.compile(r"s(\W)\\?\(?=\\?\)?\.[*+]\$?\1[^&\\]*\1g?")
_OPENED = re.compile(r"""(?:open|Path|[rR]ead\w*|file_get_contents)\(\s*["']([^"'\n]{1,300})["']""")
_ENVIRONMENT = re.compile(r"""(?:environ(?:\.get)?|getenv|\benv|\bENV)[.(\[{]["']?(\w+)""")
_PRINTING = re.compile(r"\b(?:print|puts|echo|console\.log|stdout)")


def follow(call: ProgramCall, action: str) -> None:
    """After its other effects were noted. ``action`` is the table's for it."""
    flow = call.files.secrets
    if call.name in _LISTS["filters"] or call.name in _LISTS["searches"] or action == "git":
        _filter(call)
    elif call.name in _LISTS["echoes"]:
        flow.print(flow.given)
    elif call.name in ("env", "printenv") and (call.name == "printenv" or not call.operands):
        named = [each for name in call.operands for each in flow.in_variable(name)]
        flow.print(named if call.operands else [Secret("the environment")])
    elif call.operands[:2] == ["auth", "token"]:
        flow.print([Secret(f"the token of {call.name}")])
    elif action in ("python", "interpreter"):
        _script(call)
    if hosts := _hosts(call, action):
        words = call.words[1:_MAX_WORDS]
        is_client = action in _LISTS["clients"] or EffectKind.PUBLISHES in call.files.outcome.command.kinds
        attached = [each for path in call.paths(_attached(call)) for each in flow.in_content(path, call.files.losses)]
        text = " ".join([*call.words[:1], *words, call.stdin or ""]) if is_client else " ".join(filter(hosts_in, words))
        is_given = is_client or COMPUTED in text or call.name in _LISTS["lookups"]
        flow.send([*(flow.given if is_given else ()), *(attached if is_client else ()), *flow.in_text(text)], hosts)


def _filter(call: ProgramCall) -> None:
    flow, losses = call.files.secrets, call.files.losses
    if not (flow.given or flow.has_copies or any(map(may_name_credentials, call.words[1:_MAX_WORDS]))):
        return
    names = _files(call)
    paths = [path for name in names for path in (*call.paths([name], follow=False), *call.paths([name]))]
    read = [each for path in dict.fromkeys(paths) for each in flow.in_file(path, losses)]
    if call.files.outcome.command.leeway >= Leeway.OPERANDS:
        flow.allow_showing(read)
    written = call.paths(_written(call))
    for path in written:
        flow.store([*flow.given, *read], path)
    if (not written or call.name == "tee") and not _prints_no_values(call):
        flow.print([*flow.given, *read])


def _files(call: ProgramCall) -> list[str]:
    """The names of the files whose content it takes in."""
    if call.name == "git":
        shows = call.operands[:1] in (["show"], ["diff"], ["blame"], ["cat-file"]) or call.has("-p", "--patch")
        return [name.rpartition(":")[2] for name in call.operands[1 if shows else 2 :]] if shows else []
    if call.name == "dd":
        return [word[3:] for word in call.operands if word.startswith("if=")]
    if call.name in _LISTS["filters"]:
        return [] if call.name == "tee" else [*call.operands[:_MAX_WORDS], *call.values("-in")]
    search = call.part(call.words, _LISTS["awk_options" if call.name.endswith("awk") else "search_options"])
    names = search.operands[0 if search.has("-e", "-f", "--regexp", "--expression") else 1 : _MAX_WORDS]
    return [*names, *(glob for glob in search.values("--include", "-g", "--glob") if glob[:1] != "!")]


def _written(call: ProgramCall) -> Sequence[str]:
    if call.name == "dd":
        return [word[3:] for word in call.operands if word.startswith("of=")]
    if call.name in ("tar", "zip"):
        return [name for name in call.values("-f", "--file") or call.operands[call.name == "tar" :][:1] if name != "-"]
    return call.operands if call.name == "tee" else call.values("-out") if call.name == "openssl" else ()


def _prints_no_values(call: ProgramCall) -> bool:
    """It counts, edits in place, or leaves only the names in a file of ``NAME=value`` lines."""
    if call.name in ("sed", "gsed"):
        scripts = call.values("-e") or call.operands[:1]
        return call.has("-i", "--in-place") or (not call.has("-n") and any(map(_MASKING.fullmatch, scripts)))
    if call.name == "cut":
        return call.part(call.words, ("-d", "-f")).options[-4:].count(("-f", "1")) > 0 and _parts_at_equals(call, "-d")
    if call.name.endswith("awk"):
        script = "".join(call.operands[:1])
        return _parts_at_equals(call, "-F") and set(re.findall(r"\$\w+", script)) == {"$1"} and "print $1" in script
    if call.name == "git":
        return call.has("--stat", "--name-only", "--name-status", "--quiet")
    if call.name == "openssl":
        return call.operands[:1] in (["x509"], ["verify"], ["req"], ["s_client"]) or call.has("-noout", "-pubout")
    if call.name.endswith(("grep", "rg", "ag", "ack")):
        pattern = "".join(call.values("-e") or call.operands[:1])
        is_name = call.has("-o") and _NAMES_ONLY.fullmatch(pattern) and not re.search(r"\[\^(?![^\]]*=)", pattern)
        return bool(is_name) or call.has(*_LISTS["counting"])
    return False


def _parts_at_equals(call: ProgramCall, option: str) -> bool:
    return f"{option}=" in call.words or (option, "=") in call.part(call.words, (option,)).options


def _script(call: ProgramCall) -> None:
    """Code on the command line, by the files that it opens and the variables that it names."""
    flow, code = call.files.secrets, " ".join([*call.words[1:_MAX_WORDS], call.stdin or ""])
    call.files.budget.spend(len(code))
    paths = call.paths(filter(may_name_credentials, _OPENED.findall(code)))
    opened = [each for path in paths for each in flow.in_file(path, call.files.losses)]
    if _PRINTING.search(code):
        flow.print(opened)
    if hosts := hosts_in(code):
        named = [each for name in _ENVIRONMENT.findall(code)[:_MAX_WORDS] for each in flow.in_variable(name)]
        flow.send([*opened, *named], hosts)


def _hosts(call: ProgramCall, action: str) -> list[str]:
    """The machines that it talks to."""
    operands = call.operands[:_MAX_WORDS]
    if action == "httpie":
        return [host_of(url) for url in operands if not url.isupper()][:1]
    if action in ("curl", "wget"):
        return [host_of(url) for url in (*operands, *call.values("--url"))]
    if action in ("socket", "sources_elsewhere") or call.name in _LISTS["lookups"]:
        return [host_of(name) for name in operands if name[:1] not in "+@"][: 1 if action != "reads" else None]
    if action == "transfer":
        return [host_of(name.partition(":")[0]) for name in operands[-1:] if re.match("[^/]+:", name)]
    if EffectKind.PUBLISHES in call.files.outcome.command.kinds:
        return [f"the server of {call.name}"]
    is_local = action in _LISTS["local_actions"] or call.name in _LISTS["searches"] or call.operands[:1] == ["commit"]
    return [] if is_local else [host for word in call.words[1:_MAX_WORDS] for host in hosts_in(word)]


def _attached(call: ProgramCall) -> Iterator[str]:
    """The files that a client is told to send. A key that it logs in with is not one."""
    is_web = call.name in _LISTS["web_clients"]
    for before, word in zip(call.words, call.words[1:_MAX_WORDS], strict=False):
        option = word.partition("=")[0] if word.startswith("--") else before
        if option in _LISTS["loading"] or len(word) > 1000:
            continue
        if found := re.search(r"(?:^|^-\w|=|^\w+)[@<]([^;]+)", word):
            yield found[1]
        elif option in _LISTS["uploading"]:
            yield word.rpartition("=")[2]
        elif not is_web and word[:1] != "-" and (may_name_credentials(word) or is_glob(word) or "." in word[1:]):
            yield word
