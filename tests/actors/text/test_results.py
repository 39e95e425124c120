import pytest

from turnkeel.actors.text.results import ResultStatus, outcome_of, reads_as_failure, reads_as_running

FAILURES = [
    "Error: card declined",
    "ERROR 1064 (42000): You have an error in your SQL syntax",
    "Error executing tool refund: no such order",
    "An error occurred while running the tool. Please try again. Error: no such order",
    "ValueError: Channel does not exist!",
    "<tool_use_error>File has not been read yet.</tool_use_error>",
    "[ERROR] disk full",
    "fatal: not a git repository",
    "sh: 1: make: not found",
    "rm: cannot remove 'a': Permission denied",
    "Failed to send the message",
    "Payment failed: insufficient funds",
    "Order not found",
    "HTTP 403 Forbidden",
    "503 Service Unavailable",
    "Error: connection refused",
    "Error: the total is 500, but 502 was paid",
    "starting\nTraceback (most recent call last):\n  File \"a.py\"\nKeyError: 'a'",
    '{"error": "no such order"}',
    '{"error": {"code": 402, "message": "card declined"}}',
    "{'success': False, 'reason': 'closed account'}",
    '{"ok": false}',
    '{"isError": true, "content": []}',
    '{"status": "FAILED"}',
    '{"status_code": 404}',
    '{"result": {"status": "declined"}}',
    '{"output": "", "metadata": {"exit_code": 2}}',
    "<returncode>1</returncode>\n<output>\n</output>",
    "Exit code 1\n2 failed",
    "Process exited with code 1\nOutput:\n",
    "Output: (empty)\nError: (none)\nExit Code: 128",
]
UNKNOWN = [
    "Error: request timed out",
    "TimeoutError: ",
    "Request timed out after 30 s",
    "Error: connection reset by peer",
    "ConnectionError: remote end closed the connection",
    "504 Gateway Timeout",
    "Error: HTTP 500",
    "Error: the charge may have gone through",
    "Error: the card was charged, but the receipt could not be sent",
    '{"error": "deadline exceeded"}',
    '{"status": "timeout"}',
    '{"status": 502}',
    '{"exit_code": 137}',
]
NO_FAILURES = [
    "",
    "None",
    "[]",
    "Refund issued.",
    "Errors: 0",
    "Error rate is 0.2% over the last hour",
    "Error handling is described in chapter 3",
    "12 passed, 0 failed",
    "Retried 3 failed jobs",
    "Timeout set to 30 seconds",
    "Subject: outage\nThe payment failed twice yesterday.",
    '{"error": null, "id": 7}',
    '{"errors": [], "ok": true}',
    '{"status": "cancelled"}',
    '{"id": 7, "history": [{"status": "failed"}]}',
    '[{"status": "failed"}]',
    "Output: (empty)\nError: (none)\nExit Code: 0",
    "<returncode>0</returncode>\n<output>error: only a log line</output>",
    "{not json",
]


@pytest.mark.parametrize(
    ("texts", "outcome"),
    [(FAILURES, ResultStatus.FAILED), (UNKNOWN, ResultStatus.UNKNOWN), (NO_FAILURES, ResultStatus.DONE)],
)
def test_a_result_says_what_came_of_its_call(texts, outcome):
    assert [text for text in texts if outcome_of(text) is not outcome] == []
    assert {reads_as_failure(text) for text in texts} == {outcome is ResultStatus.FAILED}


def test_of_a_raised_error_only_the_kind_is_read():
    assert outcome_of("no such order", raised=True) is ResultStatus.FAILED
    assert outcome_of("read timeout", raised=True) is ResultStatus.UNKNOWN


@pytest.mark.parametrize("text", ['{"status": "declined"}', "Invitation declined."])
def test_a_refusal_is_no_failure_of_the_tool_that_refuses(text):
    assert reads_as_failure(text, "charge_card")
    assert not reads_as_failure(text, "decline_invitation")


def test_a_job_says_whether_it_is_under_way():
    running = ['{"status": "running"}', '{"job": {"state": "IN_PROGRESS"}}', '{"done": false}', "Job 7 is still queued"]
    over = ['{"status": "finished"}', '{"name": "running shoes"}', "The job is not running", "[]"]
    assert [text for text in running + over if reads_as_running(text)] == running
