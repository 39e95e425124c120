"""The reader beside the real bash. The only programs on its PATH are stand-ins that write down their arguments."""

import os
import random
import re
import shutil
import subprocess

import pytest

from tests.bridges.effects.commands.inspecting import Agent
from turnkeel.bridges.effects.commands.outcome import COMPUTED
from turnkeel.bridges.effects.commands.programs.dispatch import ProgramDispatcher


def choices(text):
    return [each.strip(" \n").replace("⏎", "\n").replace("⇥", "\t") for each in text.split("¶")]


NAMES = choices(r"""
zap ¶ \zap ¶ 'zap' ¶ "zap" ¶ z\ap ¶ z''ap ¶ za"p" ¶ $'zap' ¶ $'\x7aap' ¶ $P ¶ ${P} ¶ "$P" ¶ {zap,a} ¶ za\⏎p
¶ command zap ¶ A=1 zap ¶ ! zap ¶ time zap ¶ ${U:-zap} ¶ $U zap ¶ $(echo zap) ¶ `echo zap`
""")
WORDS = choices(r"""
a ¶ -rf ¶ --x=1 ¶ 'b c' ¶ "d e" ¶ f\ g ¶ $V ¶ "$V" ¶ ${V}x ¶ h{1,2} ¶ i{1..3} ¶ $'j\tk' ¶ l#m ¶ '' ¶ "n\"o" ¶ 'p'\''q'
¶ \⏎ r ¶ s\⏎t ¶ "u⏎v" ¶ \; ¶ \# ¶ $U ¶ "$U" ¶ ${U:-w} ¶ x=y ¶ é ¶ {} ¶ $((1+2)) ¶ \$V ¶ '$V' ¶ "\$V" ¶ ${V#v} ¶ @ ¶ %
¶ a:b ¶ - ¶ -- ¶ {a} ¶ \( ¶ ! ¶ +x ¶ "a'b" ¶ $"z" ¶ \\
""")
REDIRECTS = choices(">/dev/null ¶ 2>&1 ¶ </dev/null ¶ 2>/dev/null ¶ &>/dev/null ¶ <<<text ¶ >>/dev/null ¶ 3>&1")
JOINS = ["; ", "\n", " && ", " || ", " | ", " & wait; ", "\n\n", " # a; zap no\n", " &&\n", " |\n", ";\n\t", " |& "]
JOINS += [" \\\n&& ", "\n\\\n"]
FRAMES = choices("""
( § ) ¶ { §; } ¶ {⏎§⏎} ¶ if §; then §; fi ¶ if false; then §; else §; fi ¶ if §⏎then⏎§⏎fi ¶ for x in 1 2; do §; done
¶ for x in a⏎do⏎§⏎done ¶ while §; do §; break; done ¶ until false; do §; break; done ¶ case a in a) §;; esac
¶ case a in⏎b|a)⏎§⏎;;⏎esac ¶ f() { §; }; f ¶ function g {⏎§⏎}⏎g ¶ echo $( § ) ¶ echo "$( § )" ¶ X=$( § )
¶ : <( § ); wait ¶ [[ -n $( § ) ]] ¶ [ -z "$( § )" ] ¶ echo ${U:-$( § )} ¶ : $(( 1 + $( § )0 )) ¶ export Y="$( § )"
¶ A=( $( § ) ) ¶ eval ¤ ¶ bash -c ¤ ¶ echo ¤ | bash ¶ trap ¤ EXIT ¶ bash <<'END'⏎§⏎END⏎: ¶ : <<END⏎$( § )⏎END⏎:
¶ : <<'END'⏎zap no⏎END⏎§ ¶ : <<-END⏎⇥text⏎⇥END⏎§ ¶ : <<<"$( § )" ¶ for ((i=0;i<1;i++)); do §; done
¶ { §; } >/dev/null ¶ case $( § ) in *) ;; esac
""")
SEEDS = range(int(os.environ.get("TURNKEEL_SEEDS", 300)))


def command(rng):
    parts = [rng.choice(WORDS) for _ in range(rng.randrange(4))]
    if rng.random() < 0.25:
        parts.insert(rng.randrange(len(parts) + 1), rng.choice(REDIRECTS))
    return " ".join([rng.choice(NAMES), *parts, f"n{rng.randrange(1000)}"])


def script(rng, depth):
    def inner(mark):
        text = script(rng, depth - 1)
        return text if mark[0] == "§" else "'" + text.replace("'", "'\\''") + "'"

    def statement():
        is_framed = depth and rng.random() < 0.5
        return re.sub("[§¤]", inner, rng.choice(FRAMES)) if is_framed else command(rng)

    return statement() + "".join(rng.choice(JOINS) + statement() for _ in range(rng.randrange(3)))


@pytest.fixture
def bash(tmp_path):
    """Gives the arguments of each run of the stand-in."""
    real, programs, log = shutil.which("bash"), tmp_path / "bin", tmp_path / "log"
    programs.mkdir()
    (programs / "bash").symlink_to(real)
    (programs / "zap").write_text(f"#!/bin/sh\nIFS='\x1f'\nprintf '%s\\036' \"$*\" >>'{log}'\n")
    (programs / "zap").chmod(0o755)

    def run(text):
        log.write_text("")
        environment = {"PATH": str(programs), "HOME": str(tmp_path)}
        subprocess.run([real, "-c", text], cwd=tmp_path, env=environment, input=b"", capture_output=True, timeout=60)
        return set(log.read_text().split("\x1e")[:-1])

    return run


def pattern_of(words):
    """A number that is not known is read as a star."""
    return re.sub(f"(?:{COMPUTED}\x1f?)+", ".*", re.escape("\x1f".join(words))).replace("\\*", "[\\di\x1f]+")


def test_each_command_that_bash_runs_is_read_with_its_words(bash, tmp_path, monkeypatch):
    seen, dispatch = [], ProgramDispatcher.run
    monkeypatch.setattr(ProgramDispatcher, "run", lambda *given: seen.append(given[1]) or dispatch(*given))
    missed, compared = {}, 0
    for seed in SEEDS:
        text = "export P=zap V='v1 v2' U=\n" + script(random.Random(seed), seed % 3)
        seen.clear()
        if "unreadable" in Agent(tmp_path).shell(text).kinds:
            continue
        patterns = [pattern_of(words[1:]) for words in seen if words[0] == "zap"]
        ran = bash(text)
        compared += bool(ran)
        if unread := [each for each in ran if not any(re.fullmatch(p, each, re.DOTALL) for p in patterns)]:
            missed[text] = (
                unread[0].split("\x1f"),
                [words for words in seen if words[-1] == unread[0].split("\x1f")[-1]],
            )
    assert sorted(missed.items(), key=lambda each: len(each[0]))[:10] == []
    # What is unreadable is held, so it is safe, but it must not be the way out of most.
    assert compared >= 0.6 * len(SEEDS)
