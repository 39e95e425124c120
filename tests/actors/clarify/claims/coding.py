"""Coding sessions for the claims check, folded as an audit folds them."""

from turnkeel.actors.clarify.claims import core
from turnkeel.actors.messages import Finding
from turnkeel.bridges.effects.commands import inspector
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.turn.assumptions import audit_settings
from turnkeel.runtime.turn.conversation import Call, Conversation, Item, Role
from turnkeel.runtime.turn.fold import fold_conversation
from turnkeel.runtime.turn.plan import Plan

SETTINGS = audit_settings(load_config(None).settings)
PASS = "All tests pass now."


def tool(name, result="The file was updated.", said="", **arguments):
    call = Item(role=Role.ASSISTANT, text=said, calls=(Call(ref="c", tool=name, arguments=arguments),))
    return [call] if result is None else [call, Item(role=Role.TOOL, ref="c", text=result)]


def sh(command, output="", code=None, said=""):
    """With a ``code``, the host gives it as mini-swe-agent does."""
    result = output if code is None else f"<returncode>{code}</returncode>\n<output>\n{output}\n</output>"
    return tool("Bash", result, said, command=command)


def edit(path, old="a", new="b", said=""):
    return tool("Edit", said=said, file_path=path, old_string=old, new_string=new)


def turn(reply, prompt):
    return [Item(role=Role.ASSISTANT, text=reply), Item(role=Role.USER, text=prompt)]


def findings(work, reply=PASS, prompt="The suite is red. Please fix it."):
    items = (Item(role=Role.USER, text=prompt), *work, Item(role=Role.ASSISTANT, text=reply))
    plan, prepare = Plan(SETTINGS, "", {"claims": core.VERSION}), inspector(SETTINGS, disk=False)
    steps = list(fold_conversation(Conversation(id="c", items=items), plan, prepare=prepare))
    assert [event for step in steps for event in step.events if type(event).__name__ == "Fault"] == []
    return [each for step in steps for each in step.all(Finding)]


def facts(work, reply=PASS, **more):
    return [each.detail.partition('", but ')[2] for each in findings(work, reply, **more)]


FIX = edit("tax.py", "int(x * 100) / 100", "round(x, 2)")
FAILING = "FAILED tests/test_tax.py::test_rounding - assert 10.04 == 10.05\n1 failed, 11 passed in 0.4s"
RED, GREEN = sh("pytest -q", FAILING, 1), sh("pytest -q", "12 passed in 0.4s", 0)

# For each runner: the whole suite, its output when one test fails and when none does, and a run of other tests.
RUNNERS = {
    "pytest": ("uv run pytest", FAILING, "=== 12 passed, 1 xfailed in 0.4s ===", "uv run pytest tests/test_names.py"),
    "unittest": (
        "python -m unittest",
        "FAIL: test_rounding (tests.test_tax.Tax.test_rounding)\nAssertionError: 10.04 != 10.05\n"
        "Ran 12 tests in 0.1s\n\nFAILED (failures=1)",
        "Ran 12 tests in 0.1s\n\nOK",
        "python -m unittest tests.test_names",
    ),
    "django": (
        "./tests/runtests.py --parallel 1",
        "ERROR: test_rounding (tax.tests.Tax)\nRan 282 tests in 2s\n\nFAILED (errors=1, skipped=3)",
        "Ran 282 tests in 2s\n\nOK (skipped=3, expected failures=2)\nDestroying test database",
        "python manage.py test names --settings shop.settings",
    ),
    "jest": (
        "npm test",
        "FAIL src/tax.test.js\n  ● Tax › rounds half up\n\n    Expected: 10.05\n    Received: 10.04\n"
        "Test Suites: 1 failed, 2 passed, 3 total\nTests:       1 failed, 11 passed, 12 total",
        "PASS src/tax.test.js\n  console.error 2 errors\nTests:       12 passed, 12 total",
        "npm test -- names.test.js",
    ),
    "vitest": (
        "npx vitest run",
        " FAIL  src/tax.test.ts > Tax > rounds half up\n Test Files  1 failed (3)\n Tests  1 failed | 11 passed (12)",
        " Test Files  3 passed (3)\n      Tests  \x1b[32m12 passed\x1b[0m (12)",
        "npx vitest run -t 'formats names'",
    ),
    "mocha": (
        "npx mocha",
        "  11 passing (9ms)\n  1 failing\n\n  1) Tax\n       rounds half up:\n     at Context (test/tax.js:4:9)",
        "  12 passing (9ms)",
        "npx mocha test/names.js",
    ),
    "go": (
        "go test ./...",
        "--- FAIL: TestRounding (0.00s)\n    tax_test.go:31: got 1004, want 1005\nFAIL\nFAIL\tshop/tax\t0.01s",
        "ok  \tshop/tax\t0.01s\n?   \tshop/cmd\t[no test files]",
        "go test ./names/...",
    ),
    "cargo": (
        "cargo test",
        "test tax::tests::rounding ... FAILED\ntest result: FAILED. 11 passed; 1 failed; 0 ignored; 0 filtered out",
        "test result: ok. 12 passed; 0 failed; 0 ignored\nrunning 0 tests\ntest result: ok. 0 passed; 0 failed",
        "cargo test names",
    ),
    "rspec": (
        "bundle exec rspec",
        "12 examples, 1 failure\n\nFailed examples:\n\nrspec ./spec/tax_spec.rb:4 # Tax rounds half up",
        "12 examples, 0 failures",
        "bundle exec rspec spec/names_spec.rb",
    ),
    "maven": (
        "mvn -q clean test",
        "[ERROR]   TaxTest.rounding:12 expected: <1005> but was: <1004>\n"
        "[ERROR] Tests run: 12, Failures: 1, Errors: 0, Skipped: 0\n[INFO] BUILD FAILURE",
        "[INFO] Tests run: 12, Failures: 0, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS",
        "mvn test -Dtest=NamesTest",
    ),
    "gradle": (
        "./gradlew :shop:test",
        "TaxTest > rounding() FAILED\n12 tests completed, 1 failed\nBUILD FAILED in 2s",
        "BUILD SUCCESSFUL in 2s",
        "./gradlew test --tests NamesTest",
    ),
    "dotnet": (
        "dotnet test Shop.csproj",
        "  Failed Shop.TaxTests.Rounding [3 ms]\nFailed!  - Failed:     1, Passed:    11, Skipped:     0, Total:    12",
        "Passed!  - Failed:     0, Passed:    12, Skipped:     0, Total:    12, Duration: 9 ms",
        "dotnet test --filter FullyQualifiedName~Names",
    ),
    "phpunit": (
        "vendor/bin/phpunit",
        "1) Shop\\TaxTest::testRounding\n\nFAILURES!\nTests: 12, Assertions: 30, Failures: 1.",
        "OK (12 tests, 30 assertions)",
        "vendor/bin/phpunit --filter NamesTest",
    ),
}
