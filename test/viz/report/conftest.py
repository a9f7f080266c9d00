import pytest

from test.browser import open_chromium


@pytest.fixture(scope='package')
def browser():
    with open_chromium() as opened:
        yield opened


@pytest.fixture
def visit(browser):
    """Opens a file, and returns a way to find its elements. The page must log no error."""

    def visit(file):
        browser.get(file.as_uri())
        return lambda selector: browser.find_elements('css selector', selector)

    yield visit
    assert browser.get_log('browser') == []
