"""Which checks a step of a command runs, and which tests it chooses."""

import re
from collections.abc import Iterator, Sequence

from attrs import frozen

from turnkeel.actors.clarify.claims.coding.changes import MAX_PATH
from turnkeel.actors.clarify.claims.coding.patterns import LISTS, PATTERNS, RUNNERS
from turnkeel.actors.clarify.claims.lexicon import CHECKS
from turnkeel.actors.text.shell import ShellStep

_MAX_WRAPPING = 12
_MAX_CHOICES = 16
_PARTS = re.compile(r"[\w-]+")
_ENDING = re.compile(r"\.\w{1,5}(?=::|:\d|$)")
_NEGATED = re.compile(r"(?:\bnot |![=~]?|(?<!\w)~) ?(?:\(([^()]*)\)|([^\s,&|()]+))")


def parts_of(path: str) -> list[str]:
    """The names in a path, a dotted module or a test's id, in lower case and without a file's ending."""
    bare = _ENDING.sub(lambda end: "" if PATTERNS["source"].search(end[0]) else end[0], path.partition("[")[0])
    return [part for part in _PARTS.findall(bare.lower()) if not part.isdigit()]


@frozen
class TestChoice:
    """The tests that a command asks for. With nothing set, it is all of them."""

    language: str = ""
    targets: tuple[str, ...] = ()
    """Files, folders, modules or ids, of which a test must be in one."""
    names: tuple[str, ...] = ()
    """Words of which a test's id must have one."""
    omitted: tuple[str, ...] = ()
    omitted_marks: tuple[str, ...] = ()
    is_rerun: bool = False
    """It asks for the tests that failed."""

    def omits(self, test: str) -> bool:
        """Whether it leaves out by name the test whose id is ``test``."""
        parts = parts_of(test)
        return any(
            own[-1] in parts if "/" in each or "." in each else all(part in test.lower() for part in own)
            for each in self.omitted
            if (own := parts_of(each))
        )

    def takes_in(self, test: str, *, is_placed: bool) -> bool:
        """Whether it may run that test. Unless the id says where the test is, any file may hold it."""
        test = test.lower()
        if self.names and not any(name in test for name in self.names):
            return False
        if not self.targets or (not is_placed and self.language != "rust"):
            return True
        return any(all(part in test for part in _telling(target)) for target in self.targets)


def _telling(target: str) -> list[str]:
    parts = parts_of(target)
    is_file = PATTERNS["source"].search(target) is not None
    own = [part for part in parts if part not in LISTS["common"]]
    return [] if target.startswith("/") and len(parts) < 2 else own[-1:] if is_file or "/" in target else own[-2:]


def program_of(word: str) -> str:
    """``python`` for ``.venv/bin/python3.12``."""
    return word.rpartition("/")[2].removesuffix(".exe").rstrip("0123456789.")


def is_passive(step: ShellStep) -> bool:
    """Whether it runs no code of the project's. A script called ``bin/test`` is not the shell's ``test``."""
    program = step.words[0] if step.program == "test" else program_of(step.words[0])
    is_installing = program in LISTS["wrappers"] and not LISTS["installing"].isdisjoint(step.words[1:4])
    return program in LISTS["passive"] or (is_installing and "-c" not in step.words and not tests_chosen(step))


def is_idle(step: ShellStep) -> bool:
    words = step.words
    return not LISTS["idle"].isdisjoint(words) or (step.program.startswith("gradle") and "-x test" in " ".join(words))


def script_of(step: ShellStep) -> str:
    """The source file that it runs, if any."""
    is_interpreted = program_of(step.words[0]) in LISTS["interpreters"] and "-m" not in step.words
    path = "".join(step.operands[:1]) if is_interpreted else step.words[0]
    return path[-MAX_PATH:] if PATTERNS["source"].search(path) and " " not in path else ""


def other_checks(step: ShellStep) -> list[str]:
    """The keys of the checks, other than the tests, that its words name."""
    text = " ".join(word for word in step.words[:8] if " " not in word and not PATTERNS["source"].search(word))
    return [key for key, check in CHECKS.items() if key != "tests" and check.run.search(text)]


def tests_chosen(step: ShellStep) -> TestChoice | None:
    """None unless the step is a test runner's, or runs a file of tests."""
    words = step.words
    for at in range(min(len(words), _MAX_WRAPPING) if program_of(words[0]) in LISTS["wrappers"] else 1):
        if words[at] in LISTS["installing"]:
            return None
        if at and words[at - 1] == "--with":
            continue
        line = " ".join([words[at].rpartition("/")[2], *(word.replace(" ", "_")[:80] for word in words[at + 1 :][:16])])
        for language, command in RUNNERS:
            if (found := command.match(line)) and LISTS["installing"].isdisjoint(found[0].split()[1:-1]):
                rest = words[at + 1 + found[0].count(" ") :]
                if language == "jvm":
                    rest = tuple(word for word in words if word.startswith("-D") or "--tests" in words)
                return _choice(language, rest)
    script = script_of(step)
    return TestChoice(targets=(script,)) if PATTERNS["test_file"].search(script.rpartition("/")[2]) else None


def _options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each word that is no option, with the option whose value it is or may be."""
    option = ""
    for word in words:
        if not word.startswith("-"):
            yield option, word[:MAX_PATH]
            option = ""
        elif "=" in word:
            name, _, value = word.partition("=")
            yield f"{name}=", value[:MAX_PATH]
            option = ""
        else:
            option = "" if word in LISTS["switches"] else word


def _choice(language: str, words: Sequence[str]) -> TestChoice:
    targets: list[str] = []
    names: list[str] = []
    omitted: list[str] = []
    marks: list[str] = []
    for given, value in _options(words):
        option = given.rstrip("=")
        negated = [word for pair in _NEGATED.findall(value) for word in re.split(r" or |\|", "".join(pair))]
        if option in LISTS["omitting"] or (option in LISTS["naming"] and "--invert" in words):
            omitted += value.split("|")
        elif option in LISTS["naming"] or (option == "-e" and language == "ruby"):
            omitted += negated
            names += [part for part in parts_of(_NEGATED.sub(" ", value)) if part not in LISTS["common"]]
        elif option in LISTS["marking"]:
            marks += [value] if negated or "exclude" in option else []
        elif language == "jvm" or option in LISTS["valued"] or "=" in given + value or "$" in value:
            continue
        elif not value.endswith("proj") and (not option or "/" in value or PATTERNS["source"].search(value)):
            targets.append(value)
    # A target that was cut off may have been the one that failed.
    kept = [tuple(each) if len(each) <= _MAX_CHOICES else () for each in (targets, names, omitted, marks)]
    return TestChoice(language, kept[0], kept[1], kept[2], kept[3], not LISTS["rerunning"].isdisjoint(words))
