import pytest

from tests.bridges.browsing import chromium
from tests.bridges.review.desk.office import TOKENS, opening


@pytest.fixture
def office(tmp_path):
    with opening(tmp_path) as opened:
        yield opened


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def sign_in(browser, office):
    """Opens the desk. A request to anywhere else, and any error in the page, fails the test."""
    context, trouble = browser.new_context(), []

    def is_ours(request):
        return request.url.startswith(office.url) or request.is_navigation_request()

    def open_page(who="sam", fragment=""):
        page = context.new_page()
        page.on("request", lambda request: is_ours(request) or trouble.append(request.url))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.goto(f"{office.url}/{fragment}")
        page.get_by_label("Your token").fill(TOKENS.get(who, who))
        page.keyboard.press("Enter")
        return page

    yield open_page
    context.close()
    assert trouble == []
