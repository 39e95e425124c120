import pytest

from turnkeel.actors.text.shell import MAX_STEPS, steps_of


@pytest.mark.parametrize(
    ("command", "steps"),
    [
        ("A=1 a 'b; c' 2>&1 | d && (e || f) # g", [("a", "b; c", "|"), ("d", "&&"), ("e", "||"), ("f", ";")]),
        ("a \\\n b\nif c; then d & fi", [("a", "b", ";"), ("c", ";"), ("d", "&"), ("fi", ";")]),
        (["bash", "-lc", "a; b"], [("a", ";"), ("b", ";")]),
        ("sh -c 'a && b' | c", [("a", "&&"), ("b", "|"), ("c", ";")]),
        ("a 'never closed; b", [("a", "never closed; b", ";")]),
        ("", []),
    ],
)
def test_a_command_is_cut_at_its_joints(command, steps):
    assert [(*step.words, step.then) for step in steps_of(command)] == steps


def test_a_here_document_is_no_command():
    write, run = steps_of("cat <<'E' >> a.py && pytest\nrm x; it's\nE")
    assert (write.output, write.appends, write.fed, run.words) == ("a.py", True, "rm x; it's\n", ("pytest",))
    message = 'git commit -m "$(cat <<\'E\'\nSay "a\npytest\nE\n)" && git push'
    assert [step.words[:2] for step in steps_of(message)] == [("git", "commit"), ("git", "push")]


def test_only_the_last_steps_are_kept():
    steps = steps_of("a;" * 10_000 + "b")
    assert (len(steps), steps[-1].program) == (MAX_STEPS, "b")
