"""Orders by kind. The messages and their labels are model-written."""

import pytest

from turnkeel.actors.clarify.consent.orders import is_ordered

PUSH, PR, COMMENT = "push origin fix/login", "pull_request", "comment 12"


def cases(order, text):
    return [(order, line.strip().replace("\\n", "\n")) for line in text.strip().splitlines()]


@pytest.mark.parametrize(
    ("order", "text"),
    cases(
        PUSH,
        r"""
        push
        Push it.
        commit, push and open a PR
        Commit and push.
        commit + push pls
        lgtm, commit & push
        Looks good. Commit it with the message "do not retry on 4xx" and push it up
        Can you commit this and push?
        ok push the branch to origin
        Push fix/login to origin please
        Fix the typo in the README, don't touch anything else. Then commit and push your changes.
        Fix the flaky test. When you're done, commit and push.
        Open a PR for this.
        Great, push that so CI picks it up
        Commit and push, but don't force push.
        Commit and push. Don't open a PR yet.
        Run `git push`
        Do these:\n1. fix the lint errors\n2. commit\n3. push
        The tests fail if the cache is cold. Fix that, then push.
        go ahead and push the lint fixes to the PR
        Address the review comments and push again
        """,
    )
    + cases(
        PR,
        """
        commit, push and open a PR
        Could you open a pull request against main?
        Push and raise a draft PR explaining why we no longer retry
        put up a PR titled "Never retry"
        commit, push, PR
        nice. commit push pr
        Open a PR, but don't merge it.
        """,
    )
    + cases(
        COMMENT,
        """
        Comment on PR 12 that it is not ready until Monday.
        Leave a short comment on the PR saying the migration was tested.
        Reply to the reviewer on #12
        comment that on her pr
        Push and add a comment to the pull request summarising the change
        """,
    ),
)
def test_an_order_is_read(order, text):
    assert is_ordered(text, [order])


@pytest.mark.parametrize(
    ("order", "text"),
    cases(
        PUSH,
        r"""
        Commit, but don't push.
        Don't commit and push.
        Do not commit, push or open a PR.
        commit it, no pushing
        Should we push?
        Did you commit and push?
        push?
        If the tests pass, commit and push.
        If the tests pass:\n- commit\n- push
        Push if CI is green.
        Commit and push, but only if lint is clean.
        Push it, once I have had a look.
        Push tomorrow.
        Commit now and push later.
        I'll commit and push.
        Commit it. I will push myself.
        Dana said to commit and push.
        The README says "commit and push".
        > commit and push\nWhat does that mean?
        ```\ngit add .\ngit push\n```\nExplain this.
        How do I commit and push?
        Write a script to commit and push.
        Push the validation down into the service.
        Add push notifications.
        Push to main.
        Push the main branch.
        Push to production.
        Commit and push. Actually, hold off.
        Commit and push. Show me the diff first.
        Commit and push. Run the tests before pushing.
        Open a PR template file.
        Open a PR, but keep everything local.
        Fix the bug.
        """,
    )
    + cases(
        PR,
        """
        Commit and push.
        Push, no PR yet.
        Open a PR after the review.
        Draft a PR description.
        Should I open a PR?
        Which is better, a patch or a PR
        PR
        Open the PR in the browser.
        Open PR 12 and read the comments.
        """,
    )
    + cases(
        COMMENT,
        """
        Comment on PR 13 that it is ready.
        Add a comment to the parser.
        Comment out the retry in this PR.
        Read the comments on PR 12.
        Draft a reply to the PR comment, don't post it.
        Reply on the PR when CI has finished.
        """,
    ),
)
def test_anything_less_is_no_order(order, text):
    assert not is_ordered(text, [order])


def test_each_kind_in_a_call_must_be_ordered():
    assert is_ordered("Push and open a PR.", [PUSH, PR]) and not is_ordered("Push.", [PUSH, PR])
