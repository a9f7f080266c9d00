import os
import shutil

import pytest
from selenium import webdriver


@pytest.fixture(scope='package')
def browser():
    """Headless Chromium, which can resolve no host."""
    if not (driver := shutil.which('chromedriver')):
        (pytest.fail if os.environ.get('CI') else pytest.skip)('needs chromium and chromedriver')
    options = webdriver.ChromeOptions()
    for flag in (
        'headless=new',
        'no-sandbox',
        'disable-dev-shm-usage',
        'window-size=1500,1000',
        'host-resolver-rules=MAP * ~NOTFOUND',
    ):
        options.add_argument(f'--{flag}')
    options.set_capability('goog:loggingPrefs', {'browser': 'ALL'})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture
def visit(browser):
    """Opens a file, and returns a way to find its elements. The page must log no error."""

    def visit(file):
        browser.get(file.as_uri())
        return lambda selector: browser.find_elements('css selector', selector)

    yield visit
    assert browser.get_log('browser') == []
