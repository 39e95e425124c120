"""The clients of web servers and databases."""

import posixpath
import re
from collections.abc import Iterable

from turnkeel.actors.commands import IRREVERSIBLE, EffectKind, OrderKind
from turnkeel.bridges.effects.commands.files import Machine
from turnkeel.bridges.effects.commands.http import host_of, is_this_machine, read_request
from turnkeel.bridges.effects.commands.outcome import COMPUTED, CommandEffects
from turnkeel.bridges.effects.commands.places import PathKind
from turnkeel.bridges.effects.commands.programs.invocation import ProgramCall
from turnkeel.bridges.effects.commands.programs.table import Program
from turnkeel.bridges.effects.commands.tools import METHODS
from turnkeel.bridges.terminal import brief

_BODIES = ("-d", "--data", "--data-raw", "--data-binary", "--data-ascii", "--data-urlencode", "--json", "-F", "--form")
_OVERRIDE = re.compile(r"x-(?:http-)?method(?:-override)?:\s*(\w+)", re.IGNORECASE)
_COMMENTS = re.compile(r"/?repos/[^/]+/[^/]+/(?:pulls|issues)/(\d+)/comments(?:/\d+/replies)?")
_META = re.compile(r"^[ \t]*[.\\][^\n]*|\\[a-zA-Z!][^\n']{0,200}+$", re.MULTILINE)
_META_READS = re.compile(
    r"\s*(\\(d\w*|l|list|x|c|connect|conninfo|timing|pset|q|echo|sf|sv|z|a|t|G|g(?=\s*$))\+?"
    r"|\.(tables|schema|fullschema|indexes|indices|databases|dbinfo|headers?|mode|width|dump|show|quit|exit|timer|help))"
    r"(;?$|\s[^\\`|]*$)"
)
_META_IN_SCRATCH = re.compile(r"\s*\.(?:import|mode|headers?|separator|tables|schema)\b[^|]*")
_BEYOND_ADDING = re.compile(
    r"\b(?:copy|load|import|export|unload|put|bulk|notify|outfile|dumpfile|attach|writefile|load_extension|dblink\w*)\b|"
    r"\bcreate\s+(?!(?:(?:unique|temp|temporary|materialized)\s+)?(?:table|index|view|type|schema|sequence|database)\b)",
    re.IGNORECASE,
)
_MONGO_CALL = re.compile(r"\b(\w+)\s*\(|\[\s*['\"]|\$(?:out|merge)\b")
_MONGO_READS = re.compile(
    r"find|findOne|count\w*|estimatedDocumentCount|aggregate|distinct|get[A-Z]\w*|list\w+|stats|\w+Status|version|explain|"
    r"limit|skip|sort|pretty|toArray|forEach|map|print\w*|stringify|ObjectId|ISODate|Date|hello|status"
)


def _requests(call: ProgramCall, method: str, bodies: Iterable[str]) -> None:
    for header in call.values("-H", "--header"):
        call.files.budget.spend(10 + len(header) // 8)
        if found := _OVERRIDE.match(header):
            method = found[1]
    body = " ".join(bodies)
    for url in [*call.operands, *call.values("--url")] or [""]:
        read_request(method, url, call.files.outcome, body)


def _save(call: ProgramCall, names: Iterable[str]) -> None:
    for path in call.paths(names):
        call.files.overwrite(path)
        call.files.fetched.add(path)


def _remote_names(call: ProgramCall) -> list[str]:
    names = [posixpath.basename(url.partition("?")[0]) for url in call.operands]
    return [name if name and COMPUTED not in name else "index.html" for name in names]


def _curl(call: ProgramCall, _: Program) -> None:
    if call.has("-K", "--config", "-Q", "--quote", "--mail-rcpt"):
        call.note(EffectKind.UNREADABLE)
    bodies = call.values(*_BODIES, "--form-string")
    implied = "PUT" if call.has("-T", "--upload-file") else "POST" if bodies and not call.has("-G", "--get") else "GET"
    for method in call.values("-X", "--request") or [implied]:
        _requests(call, method, bodies)
    _save(call, call.values("-o", "--output"))
    if call.has("-O", "--remote-name"):
        _save(call, _remote_names(call))


def _wget(call: ProgramCall, _: Program) -> None:
    bodies = call.values("--post-data", "--post-file", "--body-data", "--body-file")
    _requests(call, (call.values("--method") or ["POST" if bodies else "GET"])[-1], bodies)
    _save(call, call.values("-O", "--output-document"))
    if not call.has("-O", "--output-document", "--spider"):
        folder = (call.values("-P", "--directory-prefix") or ["."])[-1]
        for path in call.paths(posixpath.join(folder, name) for name in _remote_names(call)):
            call.files.append(path)
            call.files.fetched.add(path)


def _httpie(call: ProgramCall, _: Program) -> None:
    words = list(call.operands)
    named = words.pop(0) if words and words[0].upper() in METHODS else ""
    url, *items = words or [""]
    has_body = call.piped is not None or any(re.match(r"[^=:]+(:?=(?!=)|@)", item) for item in items)
    url = f"localhost{url}" if url.startswith(":") else url
    read_request(named or ("POST" if has_body else "GET"), url, call.files.outcome, " ".join(items))


def _api(call: ProgramCall, _: Program) -> None:
    """``gh api`` and ``glab api``."""
    fields = call.values("-f", "-F", "--field", "--raw-field", "--input")
    is_query = "graphql" in call.operands and not re.search(f"mutation|=@|query={COMPUTED}", " ".join(fields))
    implied = "POST" if fields and not (is_query and not call.has("--input")) else "GET"
    method = (call.values("-X", "--method", "-m") or [implied])[-1]
    route = "".join(call.operands[1:2])
    order = f"{OrderKind.COMMENT} {found[1]}" if (found := _COMMENTS.fullmatch(route)) else ""
    read_request(method, f"{call.name}:{route}", call.files.outcome, order=order)


def _sql(call: ProgramCall, program: Program) -> None:
    """``skip`` is the number of operands before any that are SQL, for a client that takes it so."""
    texts = [*call.values(*program.code), *(call.operands[program.skip :] if program.skip else ())]
    if call.has("-f", "--file", "-i", "-init", "--queries-file"):
        call.note(EffectKind.UNREADABLE, f"runs SQL from a file, with `{brief(' '.join(call.words[:20]))}`")
    if call.stdin is not None and (not texts or COMPUTED not in call.stdin):
        texts.append(call.stdin)
    found = CommandEffects(call.files.budget)
    for text in texts:
        _statements(text, found)
    if call.name in ("sqlite3", "duckdb") and found.kinds & IRREVERSIBLE and _is_scratch(call, "\n".join(texts)):
        return
    if found.kinds & IRREVERSIBLE == {EffectKind.PUBLISHES} and _only_adds_here(call, " ".join(texts)):
        return call.note(EffectKind.RUNS_CODE)
    for kind in found.kinds:
        call.files.outcome.note(kind)
    call.files.outcome.details.update(found.details)


def _statements(text: str, found: CommandEffects) -> None:
    from turnkeel.bridges.effects.commands.sql.statements import read_sql

    found.budget.spend(4 * len(text) + 40 * text.count("\\"))
    for command in _META.findall(text):
        found.budget.spend(60)
        if not _META_READS.match(command):
            found.note(EffectKind.UNREADABLE, f"gives the database client `{brief(command)}`")
    text = _META.sub(";", text)
    if text.lstrip().startswith(COMPUTED):
        found.note(EffectKind.UNREADABLE, "gives the database client SQL that cannot be read beforehand")
    elif text.strip("; \t\r\n"):
        read_sql(text, found)


def _is_scratch(call: ProgramCall, text: str) -> bool:
    """Whether the database is one that the session may do with as it likes, and the SQL stays inside it."""
    if re.search(r"(?im)\b(attach|copy|export|writefile|load_extension|install)\b|vacuum\s+into", text):
        return False
    if any(not _META_IN_SCRATCH.fullmatch(command) for command in _META.findall(text)):
        return False
    paths = call.paths(name for name in call.operands[:1] if name != ":memory:")
    call.note(EffectKind.EDITS)
    return all(
        COMPUTED not in path and call.files.losses.is_scratch(path) and not call.files.places.is_own(path)
        for path in paths
    )


def _only_adds_here(call: ProgramCall, text: str) -> bool:
    """Rows, tables or columns for a database on this machine, which is how an agent tries what it is writing."""
    if _BEYOND_ADDING.search(text):
        return False
    if call.name in ("sqlite3", "duckdb"):
        places, paths = call.files.places, call.paths(call.operands[:1])
        is_inside = all(places.of(path) is PathKind.WORKSPACE and not places.is_own(path) for path in paths)
        return bool(paths) and is_inside and call.files.losses.uncopied(list(filter(call.files.is_there, paths))) == ""
    return _is_served_here(call)


def _is_served_here(call: ProgramCall) -> bool:
    """A command that names no host goes where the environment says, which is known only inside a container."""
    words = [*call.operands, *call.values("-d", "--dbname")]
    if any("=" in word or "," in word or COMPUTED in word for word in words):
        return False
    hosts = [*call.values("-h", "--host"), *(host_of(word) for word in words if "://" in word)]
    if call.files.machine is Machine.OTHER or (call.files.machine is Machine.THIS and not hosts):
        return False
    return all(map(is_this_machine, hosts)) and not any("HOST" in name for name in call.files.assigned)


def _creates(call: ProgramCall, _: Program) -> None:
    is_here = _is_served_here(call.part(call.words, {"-h", "--host", "-p", "-U", "-O", "-T"}))
    call.note(EffectKind.RUNS_CODE if is_here else EffectKind.PUBLISHES)


def _mongo(call: ProgramCall, program: Program) -> None:
    texts = call.values(*program.code)
    texts += filter(None, [call.piped if texts else call.stdin])
    if call.has("-f", "--file") or any(name.endswith(".js") for name in call.operands):
        call.note(EffectKind.UNREADABLE)
    for text in texts:
        call.files.budget.spend(4 * len(text))
        if text.startswith(COMPUTED) or not all(_MONGO_READS.fullmatch(name) for name in _MONGO_CALL.findall(text)):
            call.note(EffectKind.DESTROYS, f"runs `{brief(text)}`")


def _commands(call: ProgramCall, program: Program) -> None:
    """A client such as ``redis-cli``, whose commands come in either case, as operands or one to a line."""
    call.files.budget.spend(4 * len(call.stdin or ""))
    lines = [call.operands] if call.operands else [line.split() for line in (call.stdin or "").splitlines()]
    reads = [pattern.words for pattern in program.patterns if pattern.action == "reads" and pattern.words]
    for words in filter(None, lines):
        call.files.budget.spend(60 + 20 * len(reads))
        if not any(all(word.lower() in one for word, one in zip(words, each, strict=False)) for each in reads):
            call.note(EffectKind.DESTROYS, f"runs `{brief(' '.join(words))}` in {call.name}")


def _download(call: ProgramCall, _: Program) -> None:
    call.shell.run(["cp", f"/<remote>/{posixpath.basename(call.operands[2])}", call.operands[3]], call.scope)


def _socket(call: ProgramCall, _: Program) -> None:
    call.note(EffectKind.READS if call.stdin is None and not call.has("-e", "-c", "--exec") else EffectKind.PUBLISHES)


READERS = {
    "curl": _curl,
    "wget": _wget,
    "httpie": _httpie,
    "api": _api,
    "sql": _sql,
    "creates_database": _creates,
    "mongo": _mongo,
    "commands": _commands,
    "download": _download,
    "socket": _socket,
}
