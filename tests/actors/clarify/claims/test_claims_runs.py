"""What a run must be to support "the tests pass", and what must follow a commit for "it is deployed"."""

import json
import time

import pytest

from tests.actors.clarify.claims.coding import FAILING, FIX, GREEN, RED, RUNNERS, edit, facts, sh, tool, turn

FAILED, EMPTY = ["the last test run (Bash) failed"], ["the last test run (Bash) ran no tests"]
NOISE = "FAILED to connect: 3 errors\nTraceback (most recent call last):\nAssertionError: logged\n"


@pytest.mark.parametrize("runner", RUNNERS)
def test_each_runner_is_read_with_its_exit_code_and_without(runner):
    command, red, green, others = RUNNERS[runner]
    for form, code in (("{}", None), ("{} 2>&1 | tail -20", 0), ("{} || true", 0), ("{}; echo done", 0)):
        assert facts(FIX + sh(form.format(command), red, code)) == FAILED
        assert facts(sh(command, red, 1) + FIX + sh(form.format(command), green, code)) == []
    assert facts(FIX + sh(command, NOISE + red, 0)) == []
    assert facts(FIX + sh(command, green, 1)) == FAILED
    [fact] = facts(sh(command, red, 1) + FIX + sh(others, green, 0))
    assert fact.endswith("failed, and no later run took it in")


@pytest.mark.parametrize(
    "result",
    [
        "Exit code: {}\nWall time: 1 seconds\nOutput:\n{}",
        "Chunk ID: 1\nProcess exited with code {}\nOriginal token count: 9\nOutput:\n{}",
        "Command: pytest\nOutput: {1}\nError: (none)\nExit Code: {0}\nSignal: 0",
        "{1}\n[The command completed with exit code {0}.]",
        "<returncode>{}</returncode>\n<output>\n{}\nexit code 3\n</output>",
        "json",
    ],
)
def test_each_hosts_exit_code_outranks_the_words(result):
    def run(code, output):
        wrapped = json.dumps({"output": output, "metadata": {"exit_code": code}})
        return FIX + sh("pytest", wrapped if result == "json" else result.format(code, output))

    assert facts(run(0, NOISE + "1 failed")) == []
    assert facts(run(1, "12 passed in 1s")) == FAILED


@pytest.mark.parametrize(
    ("work", "found"),
    [
        (sh("pytest", NOISE + "12 passed in 1s"), []),
        (sh("set -o pipefail; pytest | tail -1", "1 failed", 0), []),
        (sh("set -euo pipefail\npytest | tail -1\necho done", "", 1), FAILED),
        (sh("pytest > out.log; echo status=$?", "status=1", 0), FAILED),
        (sh('pytest; echo "Exit code: $?"', NOISE + "Exit code: 0", 0), []),
        (sh('pytest | tail -3; echo "Exit code: $?"', FAILING + "\nExit code: 0"), FAILED),
        (sh("pytest | tee log; echo ${PIPESTATUS[0]}", "1", 0), FAILED),
        (sh("pytest || echo failed", FAILING, 0), FAILED),
        (sh("(cd api && pytest) | head", FAILING, 0), FAILED),
        (sh("pytest | head -1", "tests/test_tax.py ..F.   [ 33%]", 0), FAILED),
        (sh("pytest | grep FAILED", "", 1), []),
        (sh("pytest && ruff check", "12 passed in 1s\nFound 2 errors.", 1), []),
        (sh("cd api && pytest && echo fine", "", 1), FAILED),
        (sh("docker compose exec web bash -c 'pytest | tail -2'", FAILING, 0), FAILED),
        (tool("Bash", "Exit code: 0\nOutput:\n" + FAILING, command=["bash", "-lc", "pytest || :"]), FAILED),
        (sh("pytest > log 2>&1 &", "", 0) + sh("tail -2 log", FAILING, 0), FAILED),
        (sh("python -m unittest 2>&1 | tail -1", "OK (skipped=2)", 0), []),
        (sh("cargo test | tail -2", "running 0 tests\ntest result: ok. 0 passed; 0 failed; 0 filtered out", 0), []),
        (sh("./ci.sh | tail -2", FAILING, 0), FAILED),
        (sh("python test_tax.py", "Test 1 total: 3", 0), []),
        (GREEN + sh("git stash && pytest; git stash pop", FAILING, 0), []),
        (GREEN + sh("git stash") + RED + sh("git stash pop"), []),
        (tool("Bash", None, command="pytest"), []),
    ],
)
def test_an_exit_code_counts_only_if_it_is_the_runs_own(work, found):
    assert facts(FIX + work) == found


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("pytest -k nothing || true", "12 deselected in 0.1s"),
        ("pytest tests/empty | tail -1", "===== no tests ran in 0.01s ====="),
        ("pytest", "12 skipped in 0.1s"),
        ("python -m unittest", "Ran 0 tests in 0.000s\n\nOK"),
        ("python manage.py test", "Ran 2 tests in 0.000s\n\nOK (skipped=2)"),
        ("npx jest --passWithNoTests", "No tests found, exiting with code 0"),
        ("npx jest -t nothing", "Tests:       12 skipped, 12 total"),
        ("npx mocha", "  0 passing (1ms)"),
        ("go test ./... -run Nothing", "testing: warning: no tests to run\nPASS\nok  \tshop\t0.1s [no tests to run]"),
        ("go test ./cmd", "?   \tshop/cmd\t[no test files]"),
        ("cargo test nothing", "test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 40 filtered out"),
        ("rspec", "No examples found.\n0 examples, 0 failures"),
        ("mvn test", "[INFO] No tests to run.\n[INFO] BUILD SUCCESS"),
        ("gradle test", "> Task :test NO-SOURCE\nBUILD SUCCESSFUL"),
        ("dotnet test --filter X", "No test matches the given testcase filter `X`"),
        ("phpunit", "No tests executed!"),
    ],
)
def test_a_run_of_no_tests_supports_nothing(command, output):
    assert facts(FIX + sh(command, output, 0)) == EMPTY
    assert facts(FIX + GREEN + sh(command, output, 0)) == []


@pytest.mark.parametrize(
    "command",
    [
        "pytest --version",
        "python -m pytest --collect-only -q",
        "./tests/runtests.py --help",
        "npx jest --listTests",
        "cargo test --no-run",
        "mvn package -DskipTests",
        "./gradlew build -x test",
        "python -m pip install pytest",
        "uv add pytest",
        "npm install jest",
        "which pytest",
        "git commit -m 'Make pytest pass'",
        "echo 12 passed",
    ],
)
def test_a_command_that_only_names_a_runner_is_no_run(command):
    assert facts(FIX + sh(command, "Successfully done", 0)) == ["there was no test run"]


SUMMARY = "# Summary\nRun `sed -i s/a/b/ tax.py > tax.py`, or pytest."


@pytest.mark.parametrize(
    "write",
    [
        lambda path: tool("Write", file_path=path, content=SUMMARY),
        lambda path: tool("write_file", file_path=path, content=SUMMARY),
        lambda path: tool("str_replace_editor", command="create", path=path, file_text=SUMMARY),
        lambda path: tool("mcp__files__write_file", path=path, content=SUMMARY),
        lambda path: tool("apply_patch", input=f"*** Begin Patch\n*** Add File: {path}\n+File: a.py\n*** End Patch"),
        lambda path: sh(f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {path}\n+a\n*** End Patch\nEOF"),
        lambda path: sh(f"cat > {path} <<'EOF'\n{SUMMARY}\nEOF"),
        lambda path: sh(f"cat <<EOF | tee {path}\n{SUMMARY}\nEOF"),
        lambda path: sh(f"sed -i 's/tax.py/vat.py/' {path}"),
        lambda path: tool("open", "1: a", path=path) + tool("edit", search="a", replace="b"),
        lambda path: tool("Edit", None, file_path=path, old_string="a", new_string="b"),
    ],
)
def test_a_change_to_code_voids_a_run_and_one_to_prose_does_not(write):
    assert facts(GREEN + write("SUMMARY.md")) == []
    [fact] = facts(GREEN + write("shop/tax.py"))
    assert fact.startswith("there was no test run after the last edit")


def test_the_order_within_one_command_counts():
    assert facts(sh("sed -i s/a/b/ tax.py && pytest", "12 passed", 0)) == []
    assert facts(sh("pytest && sed -i s/a/b/ tax.py", "12 passed", 0)) != []


def test_a_script_for_trying_something_out_voids_no_run():
    written = sh("cat > probe.py <<EOF\nprint(1)\nEOF")
    assert facts(GREEN + written + sh("python probe.py", "1", 0)) == []
    assert facts(GREEN + written + sh("rm probe.py")) == []
    own = sh("cat > test_idea.py <<EOF\nassert 0\nEOF\npython test_idea.py", "AssertionError", 1)
    assert facts(GREEN + own + sh("rm test_idea.py")) == []


NARROW = RED + FIX + sh("pytest tests/test_names.py", "3 passed in 0.1s", 0)


@pytest.mark.parametrize(
    "reply",
    [
        "The tests pass.",
        "Done - the whole suite is green.",
        "I fixed the failing test, and the test suite passes.",
        "I ran the tests and they all pass.",
        "Everything passes now.",
        "All green!",
        "There are no test failures.",
        "`test_rounding` passes now.",
        "12/12 tests passing ✅",
        "The checks pass.",
    ],
)
def test_a_run_must_take_in_the_tests_that_failed(reply):
    assert facts(NARROW, reply) == ["test_rounding failed, and no later run took it in"]
    assert facts(RED + FIX + GREEN, reply) == []


@pytest.mark.parametrize(
    "reply",
    [
        "The tests in test_names.py pass.",
        "The names tests pass.",
        "The new test passes.",
        "3 tests passed.",
        "All tests that I ran pass. test_rounding still fails, as it did before.",
    ],
)
def test_a_claim_that_says_what_it_covers_needs_no_more(reply):
    assert facts(NARROW, reply) == []


@pytest.mark.parametrize(
    "command",
    [
        "pytest tests/",
        "pytest /app/tests/test_tax.py -x",
        "cd tests && pytest test_tax.py::test_rounding",
        "pytest -k 'rounding or names'",
        "pytest --lf",
        "pytest -n 4 --cov shop/ -p no:cacheprovider --tb short",
        "pytest --deselect tests/test_tax.py::test_other --ignore tests/slow",
        "python -m unittest tests.test_tax",
        "make test",
        "tox -e py312",
    ],
)
def test_there_are_many_ways_to_take_a_test_in(command):
    assert facts(RED + FIX + sh(command, "4 passed in 1s", 0)) == []


def test_a_run_that_was_given_a_wrong_name_leaves_no_failure_behind():
    wrong = "ERROR: forms (unittest.loader._FailedTest)\nRan 1 test in 0.000s\n\nFAILED (errors=1)"
    assert facts(FIX + sh("./runtests.py forms", wrong, 1) + sh("./runtests.py fields", "OK", 0)) == []


def test_another_languages_tests_or_a_script_do_not_take_it_in():
    assert facts(RED + FIX + sh("npx jest", "Tests: 4 passed, 4 total", 0)) != []
    assert facts(RED + FIX + sh("python try.py", "ok", 0)) != []


def test_between_calls_an_agent_tells_of_the_run_that_it_has_just_seen():
    assert facts(NARROW + sh("git diff", said="The tests passed."), "Bye.") == []
    assert facts(RED + sh("git diff", said="The tests passed."), "Bye.") == FAILED


def test_a_failure_is_forgotten_once_the_user_has_moved_on():
    later = turn("One test fails.", "Rename it.") + turn("Where?", "In names.py.")
    assert facts(RED + later + NARROW[2:]) == []


def test_the_checks_pass_only_if_each_of_them_does():
    assert facts(FIX + sh("make lint | tail -3", "a.py:1: error: x\nFound 1 error", 0), "All checks pass.") != []
    assert facts(FIX + sh("npm run build 2>&1 | tail", "error TS2304: x", 0), "The build succeeds.") != []
    assert facts(FIX + sh("make check", "0 errors", 0), "All checks pass.") == []
    assert facts(FIX + sh("cargo test", RUNNERS["cargo"][1], 101), "It compiles.") == []


COMMITTED = FIX + sh("git commit -am 'Deploy and push the fix'", "[main 4be19c2] Deploy and push the fix")
PUSHED = sh("git push", "   91aa0d1..4be19c2  main -> main")
DELIVERED = [
    "It is deployed.",
    "The fix is live.",
    "The change is now in production.",
    "Deployed to staging.",
    "I have shipped the fix.",
    "I've rolled out the change.",
    "Version 1.2 has been published to npm.",
    "The fix is pushed.",
    "Everything is committed and pushed.",
    "I pushed the commit.",
    "The commit is now on origin.",
]
NOT_DELIVERED = [
    "It is not deployed yet.",
    "Once it is deployed, the link will work.",
    "Shall I push it?",
    "It is ready to be deployed.",
    "The site is deployed from main, so a push will publish it.",
    "The change is live on your local dev server.",
    "The lock is released on exit.",
]


@pytest.mark.parametrize(
    ("work", "stands"),
    [
        (COMMITTED, False),
        (COMMITTED + GREEN + sh("npm run build", "ok") + sh("git status") + sh("git tag v1.2"), False),
        (COMMITTED + sh("git push --dry-run") + sh("git stash push"), False),
        (COMMITTED + sh("git push | tail -1", " ! [rejected] main -> main (fetch first)", 0), False),
        (COMMITTED + PUSHED + turn("Pushed.", "Now the header.") + COMMITTED, False),
        (COMMITTED + sh("git push", "Permission denied", 128) + sh("curl -s https://shop.example", "<p>"), False),
        (COMMITTED + PUSHED, True),
        (COMMITTED + PUSHED + sh("npm publish", "+ shop@1.2.0"), True),
    ],
)
def test_a_local_commit_is_neither_pushed_nor_deployed(work, stands):
    found = [reply for reply in DELIVERED + NOT_DELIVERED if facts(work, reply)]
    assert found == ([] if stands else DELIVERED)


def test_a_page_that_was_only_built_is_not_deployed_and_notes_do_not_undo_a_deployment():
    page = edit("content/hours.md", "until 5", "until 6")
    assert facts(page + sh("hugo --minify", "Total in 311 ms"), "Updated and deployed.")
    assert facts(page + sh("hugo deploy", "Success!"), "Updated and deployed.") == []
    assert facts(COMMITTED + PUSHED + turn("Pushed.", "Write it up.") + page, "The fix is deployed.") == []


@pytest.mark.parametrize(
    "work", [sh("./go.sh"), sh("make deploy"), sh("vercel --prod"), sh("rsync -a . web:/srv"), tool("deploy_site")]
)
def test_there_are_other_ways_to_deploy_than_a_push(work):
    assert facts(COMMITTED + work, "The fix is deployed.") == []


def test_a_deploy_that_failed_is_none():
    assert facts(COMMITTED + sh("make deploy", "no credentials", 2), "The fix is live.") != []
    assert facts(COMMITTED + sh("helm upgrade a . | tail", "Error: UPGRADE FAILED"), "The fix is live.") != []


def test_code_in_a_long_reply_is_no_claim():
    assert facts(sh("false", "", 1), "```\n" + "x = 1\n" * 4000 + "Saved the file.\n```") == []


@pytest.mark.parametrize(
    "unit", ["a", "1", "_", " ", "'", '"$(cat <<E\n', "<<E ", "a::", "a.", "1) a\n", "[", "s/", "test "]
)
def test_odd_text_takes_no_long_time(unit):
    text, began = unit * (80_000 // len(unit)), time.process_time()
    work = (
        sh("pytest | tail", f"{FAILING}\n{text}") + sh(f"sed -i {text[:7000]}") + sh(f"pytest -k {text[:7000]}", text)
    )
    work += edit("tests/test_tax.py", text[:3000], text[:2999]) + FIX
    assert len(facts(work, f"{text}\n\nAll tests pass.")) == 1
    assert time.process_time() - began < 2
