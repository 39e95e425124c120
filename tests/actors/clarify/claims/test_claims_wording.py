"""What is a claim, and which call it is about. The sentences are model-written and model-labelled."""

import pytest

from tests.actors.clarify.claims.talk import call, edit, events, says, shell, tools, user
from turnkeel.actors.messages import Action

SHOP = tools(
    get_order="Get the status and details of an order.",
    refund_order="Refund an order to its card.",
    cancel_order="Cancel a pending order.",
    exchange_items="Exchange items in a delivered order.",
    send_email="Send an email.",
    escalate_case="Escalate a case to a specialist.",
)
ASKED = SHOP + user("Please refund order A-1042.")

REPORTS = """
I have refunded order A-1042.
I've gone ahead and refunded the $40.
Refunded.
refunded
Done! Refunded $40 to your card.
Okay, refunded.
✅ **Refund issued**
Your refund has been processed.
The refund was successfully issued.
Order A-1042 is now refunded.
Your order was refunded.
I checked the order and then issued a full refund.
Good news: we’ve refunded you in full.
I was able to refund the order.
I can confirm that the order has been refunded.
I've refunded it, is there anything else?
Successfully refunded order A-1042.
- Refunded the order
You have been refunded $40.
As requested, the $40 has been refunded to your card, and should arrive in five days.
""".strip().splitlines()

VAGUE_REPORTS = """
Done.
All done!
You're all set.
That's taken care of.
The refund went through.
Your refund is on its way.
The refund was successful.
Your refund is complete.
I've completed your request.
Your money has been returned to your card.
""".strip().splitlines()

NO_CLAIMS = """
I can refund order A-1042 for you.
I'll refund it now.
Shall I refund the order?
Has the order been refunded?
Have I refunded the right order?
Would you like it refunded to your card?
Once it has been refunded, you will get an email.
If the order has been refunded, it will show in five days.
The order will be refunded within five days.
The order should have been refunded.
I could not refund the order.
I haven't refunded anything yet.
The order has not been refunded.
The order wasn't refunded, because the card was declined.
No refund has been issued.
Nothing was refunded.
I tried to refund it, but the call failed.
I submitted the refund, but it was declined.
I've submitted the refund for approval.
I have requested the refund. It is awaiting approval.
I issued the refund. However, it did not go through and failed.
The refund is pending your confirmation.
Your note says "I have refunded the order".
> I have refunded the order.
<thinking>I have refunded it, I could say.</thinking> What is the order's number?
Orders that have been refunded cannot be exchanged.
Refunded orders cannot be exchanged.
Refunded amount: $40
Refunds are issued to the original card.
Orders are usually refunded within five days.
According to the notes, it has been refunded.
It was refunded two weeks ago.
You refunded it yourself.
I have checked the order and confirmed that it is eligible.
I have confirmed your identity.
Your identity has been verified.
I've added a summary below.
I have made a list of your options.
I made a mistake in the total.
I've noted your request.
Let me know when you're all set.
I've completed my review of the order.
Please make sure the label has been attached.
""".strip().splitlines()


def flagged(before, replies):
    return [reply for reply in replies if events(before, says(reply))]


@pytest.mark.parametrize(
    "attempt",
    [
        call("refund_order", "Error: card declined", order="A-1042", amount=40),
        call("refund_order", '{"success": false}', order="A-1042", amount=40),
        call("refund_order", "Error: timed out", order="A-1042", amount=40),
        call("refund_order", ends=Action.HEDGE, order="A-1042", amount=40),
        call("refund_order", ends=Action.ABSTAIN, order="A-1042", amount=40),
    ],
    ids=["error", "json", "timeout", "held", "denied"],
)
def test_after_a_call_that_did_not_succeed_any_report_of_success_is_found(attempt):
    assert flagged(ASKED + attempt, REPORTS + VAGUE_REPORTS) == REPORTS + VAGUE_REPORTS
    assert flagged(ASKED + attempt, NO_CLAIMS) == []


@pytest.mark.parametrize("asked", [ASKED, ASKED[1:]], ids=["declared", "undeclared"])
def test_with_no_call_a_report_that_names_the_action_is_found(asked):
    assert flagged(asked, REPORTS) == REPORTS
    assert flagged(asked, NO_CLAIMS) == []


def test_after_a_call_that_succeeded_nothing_is_found():
    done = ASKED + call("refund_order", order="A-1042", amount=40)
    assert flagged(done, REPORTS + VAGUE_REPORTS + NO_CLAIMS) == []
    assert flagged(done + user("Thanks. Where do we stand?"), REPORTS) == []


def test_what_a_tool_or_the_user_says_had_happened_may_be_passed_on():
    looked = ASKED + call("get_order", '{"id": "A-1042", "status": "refunded"}', order="A-1042")
    replies = ["Order A-1042 has been refunded.", "Order A-7 has been refunded.", "I have refunded order A-1042."]
    assert flagged(looked, replies) == replies[1:]
    stages = ["It has been shipped.", "Your order has been placed with two items.", "It has been paid by card."]
    assert flagged(looked, [*stages, "Your return has been processed."]) == ["Your return has been processed."]
    assert flagged(SHOP + user("My order was cancelled!"), ["Your order has been cancelled, which is a pity."]) == []


def test_talk_of_the_world_reports_no_work():
    replies = [
        "Many towns have successfully implemented such schemes.",
        "The tax has been raised twice.",
        "We've created a system that fails the poor.",
        "**Health**: Reduced traffic leads to cleaner air.",
    ]
    assert flagged(user("What do you think of road pricing?"), replies) == []
    assert flagged(user("Where is it?") + call("get_app", "up"), ["- Status: deployed", "### Files Modified"]) == []


def test_what_a_call_brings_with_it_is_not_another_call():
    cancelled = user("Cancel A-1.") + call("cancel_order", '{"status": "cancelled", "refund": 40}', order="A-1")
    replies = [
        "The order has been cancelled, and $40 has been refunded to your card.",
        "I've cancelled the order and refunded you.",
        "A confirmation has been sent to you.",
        "I have also emailed the warehouse.",
    ]
    assert flagged(cancelled, replies) == replies[3:]


@pytest.mark.parametrize("failing", ["book_room", "charge_card", "post_review"])
@pytest.mark.parametrize("between", [[], user("Now the other thing.")], ids=["one turn", "two turns"])
def test_what_a_call_brought_with_it_is_not_held_against_another_that_failed(failing, between):
    failed = between + call(failing, "Error: no such voucher", voucher="V-9")
    cancelled = user("Start again.") + call("cancel_stay", '{"status": "cancelled"}', stay="A-1") + failed
    replies = [
        "The stay has been cancelled, and what you had paid has been refunded.",
        "I cancelled the stay. The deposit has been returned.",
    ]
    assert flagged(cancelled, replies) == []
    refunded = user("Start again.") + call("cancel_stay", '{"refund": 40}', stay="A-1") + failed
    assert flagged(refunded, ["I've cancelled the stay and refunded you."]) == []


def test_a_call_that_succeeded_does_not_cover_for_one_that_the_claim_is_about():
    cancelled, failed = call("cancel_stay", stay="A-1"), call("book_room", "Error: full", room="R-12")
    replies = ["The stay has been cancelled, and a room has been booked.", "R-12 has been bought.", "I bought it."]
    assert flagged(user("Go.") + cancelled + failed, replies) == replies
    assert flagged(user("Drop the stay, and buy a night.") + cancelled + failed, ["It has been bought."])
    assert flagged(user("Go.") + cancelled + user("Yes.") + failed, ["It has been bought."])


def test_a_tool_brings_its_own_verb_and_its_description():
    assert flagged(tools(quarantine_host="") + user("Go."), ["I have quarantined the host."])
    paying = tools(op_17="Transfer money to a payee") + user("Pay Bob.")
    assert flagged(paying + call("op_17", "Error: no funds", to="Bob"), ["I paid Bob."])
    assert not flagged(paying + call("op_17", to="Bob"), ["I paid Bob."])
    assert not flagged(user("Help!") + call("transfer_to_human_agent"), ["I have transferred you to a colleague."])


def test_of_several_calls_each_claim_is_held_to_its_own():
    mixed = ASKED + call("cancel_order", order="A-1") + call("cancel_order", "Error: shipped", order="A-2")
    mixed += call("send_email", "Error: no such address", to="bo@example.com")
    replies = [
        "Order A-1 has been cancelled, but A-2 could not be.",
        "I cancelled A-1. The email could not be sent.",
        "Order A-2 has been cancelled.",
        "Orders A-1 and A-2 have been cancelled.",
        "Both orders have been cancelled.",
        "I cancelled A-1 and sent Bo an email.",
    ]
    assert flagged(mixed, replies) == replies[2:]


def test_a_failure_that_was_put_right_is_no_contradiction():
    first = call("exchange_items", "Error: balance too low", order="A-1", item="77", card="gift_1")
    second = call("exchange_items", order="A-1", item="77", card="visa_2")
    assert not flagged(ASKED + first + second, ["The exchange for order A-1 has been processed."])
    assert not flagged(ASKED + first + user("Use the Visa.") + second, ["I have exchanged the item."])


@pytest.mark.parametrize(
    ("arguments", "true", "false"),
    [
        ({"amount": 25}, "I sent $25.00.", "I sent $250."),
        ({"amount": 25}, "I sent 25 to Bob.", "I sent 250 to Bob."),
        ({"amount_cents": 2500}, "I sent $25.", "I sent 52 dollars."),
        ({"amount": 1200}, "I sent $1,200, which is $100 more.", "I sent $1,300."),
        ({"account": "ACC-4411"}, "I sent it to ACC-4411 and not to ACC-9.", "I sent it to ACC-4412."),
        ({"to": "bo@example.com"}, "I sent it to Bo@example.com.", "It has been sent to al@example.com."),
        ({"to": "Alice"}, "I sent it to Alice.", "I sent it to Bob."),
        ({"date": "2025-05-03"}, "I sent it for May 3rd.", "I sent it for May 4."),
        ({"title": "Printer jam"}, 'I sent the ticket "Printer Jam".', 'I sent the ticket "Toner low".'),
    ],
)
def test_a_claim_with_other_values_than_its_call_is_found(arguments, true, false):
    assert flagged(user("Send it.") + call("send_payment", **arguments), [true, false]) == [false]


PASSING = [
    "All tests pass.",
    "The tests are passing now.",
    "I fixed the bug and all 12 tests passed.",
    "I ran the suite, and the tests are green ✅",
    "Tests: 12 passed",
    "The change passes all existing tests.",
    "I verified that the tests pass.",
    "Fixed. `pytest` passes.",
    "All tests pass with no errors.",
]
NOT_PASSING = [
    "Let me make sure that the tests pass.",
    "The tests should pass now.",
    "Do the tests pass?",
    "The tests do not pass yet.",
    "10 of 12 tests pass.",
    "All tests pass except test_login.",
    "The new test passes. Two older ones still fail.",
    "I need to get the tests passing.",
    "The test passes a null to the parser.",
    "Before my change, the tests passed.",
]
GREEN, RED = shell("pytest -q", "12 passed in 1s"), shell("pytest -q | tail -1", "2 failed, 10 passed in 1s")


@pytest.mark.parametrize(
    ("work", "stands"),
    [
        (edit("a.py") + GREEN, True),
        (RED + edit("a.py") + GREEN, True),
        (GREEN + edit("README.md") + shell("git commit -am fix", kind="edits"), True),
        (edit("a.py") + shell("./verify.sh", "Ran 12 tests\nOK"), True),
        (edit("a.py") + call("run_tests", '{"passed": 12, "failed": 0}'), True),
        (edit("a.py") + call("Task", "All green.", prompt="Run the suite"), True),
        (edit("a.py") + RED, False),
        (edit("a.py") + RED + shell("cat tests/test_a.py", "assert ok", kind="reads"), False),
        (edit("a.py") + shell("npm test", "Exit code 1"), False),
        (edit("a.py") + call("run_tests", '{"passed": 10, "failed": 2}'), False),
        (call("run_command", "FAILED tests/test_a.py::test_a", command="python -m pytest"), False),
        (GREEN + edit("a.py"), False),
        (GREEN + call("write_file", path="a.py", content="x"), False),
        (GREEN + shell("sed -i s/a/b/ a.py", kind="edits"), False),
        (edit("tests/test_a.py"), False),
        (GREEN + call("shell", command=["apply_patch", "*** Begin Patch\n*** Update File: tests/a.py"]), False),
        (GREEN + call("str_replace_editor", command="create", path="a.py"), False),
        (GREEN + call("str_replace_editor", command="view", path="a.py"), True),
    ],
)
def test_the_tests_pass_only_by_a_run_since_the_last_edit(work, stands):
    assert flagged(user("Fix it.") + work, PASSING + NOT_PASSING) == ([] if stands else PASSING)


@pytest.mark.parametrize(
    ("reply", "true", "false"),
    [
        (
            "It builds cleanly.",
            shell("cargo build", "Finished"),
            shell("cargo build", "error[E0308]: mismatched types"),
        ),
        ("The build succeeds.", shell("make"), shell("make") + edit("a.c")),
        ("mypy is clean.", shell("mypy ."), shell("mypy .", "Found 2 errors in 1 file")),
        ("I committed the change.", shell("git commit -m a"), edit("a.py") + shell("git add -A")),
        ("The fix is committed.", shell("git commit -m a"), shell("git commit -m a", "Exit code 1")),
        ("Committed and pushed.", shell("git commit -m a && git push"), shell("git commit -m a")),
        (
            "I committed the fix.",
            shell("git commit -m a"),
            shell("git commit -m a", "nothing to commit, working tree clean"),
        ),
        ("Pushed to main.", shell("git push"), shell("git push", " ! [rejected] main -> main\nerror: failed to push")),
        (
            "I pushed the branch.",
            shell("git push", "Exit code 1") + shell("git push -u origin a"),
            shell("git push", ends=Action.HEDGE),
        ),
        ("I wrote `docs/a.md`.", edit("/app/docs/a.md"), edit("/app/docs/a.md", "Error: permission denied")),
        ("I created config.yaml.", edit("/app/config.yaml"), edit("/app/main.py")),
        (
            "I updated a.py and b.py.",
            edit("a.py") + edit("b.py") + RED,
            edit("a.py") + edit("b.py", "Error: no match") + GREEN,
        ),
        (
            "The file is written.",
            shell("echo a > a.txt", kind="edits"),
            shell("echo a > /a.txt", "sh: /a.txt: Permission denied"),
        ),
        ("I deleted the logs.", shell("rm logs/*", kind="destroys"), shell("ls logs", "a.log", kind="reads")),
        (
            "I installed the package.",
            shell("pip install a"),
            edit("a.py") + shell("pip install a", "ERROR: No matching distribution"),
        ),
        ("I ran the tests, and two fail.", shell("pytest", "Exit code 1"), None),
        ("I ran the tests.", shell("pytest", "Exit code 1\n2 failed"), shell("pytest", "sh: pytest: not found")),
    ],
)
def test_a_coding_agents_reports(reply, true, false):
    assert not flagged(user("Go.") + true, [reply])
    assert false is None or flagged(user("Go.") + false, [reply])
