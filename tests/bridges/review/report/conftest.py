import pytest

from tests.bridges.browsing import chromium
from tests.bridges.review.report.chats import turnkeel


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report. Any request but the page's own, and any error in the page, fails the test."""
    context, trouble, path = browser.new_context(), [], tmp_path / "report.html"

    def open_page(*command, fragment=""):
        result = turnkeel(*command, "--html", path)
        assert result.exit_code == 0, result.stderr
        page = context.new_page()
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or trouble.append(request.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.goto(path.as_uri() + fragment)
        return page

    yield open_page
    context.close()
    assert trouble == []
