"""Headless Chromium, for measuring and testing pages."""

import os
import re
import shutil
import time
from collections.abc import Callable
from typing import TypeVar

from selenium import webdriver
from selenium.common import (
    ElementClickInterceptedException,
    ElementNotInteractableException,
    StaleElementReferenceException,
)

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import DeadlineError, UnavailableError

_T = TypeVar('_T')
_FLAGS = (
    'headless=new',
    'disable-dev-shm-usage',
    'host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
)
_BEING_REDRAWN = (
    ElementClickInterceptedException,
    ElementNotInteractableException,
    StaleElementReferenceException,
)


def chromium() -> webdriver.Chrome:
    """Start one that can reach nothing but loopback, with a laptop's screen."""
    if not (driver := shutil.which('chromedriver')):
        raise UnavailableError('this needs chromium and chromedriver')
    options = webdriver.ChromeOptions()
    for flag in _FLAGS:
        options.add_argument(f'--{flag}')
    if os.geteuid() == 0:  # Its sandbox refuses to start as root.
        options.add_argument('--no-sandbox')
    options.set_capability('goog:loggingPrefs', {'browser': 'WARNING'})
    browser = webdriver.Chrome(options, webdriver.ChromeService(driver))
    resize(browser, 1366, 768)
    return browser


def resize(browser: webdriver.Chrome, width: int, height: int) -> None:
    """Set the size of the page."""
    metrics = {'width': width, 'height': height, 'deviceScaleFactor': 1, 'mobile': False}
    browser.execute_cdp_cmd('Emulation.setDeviceMetricsOverride', metrics)


def until(
    condition: Callable[[], _T | None], timeout_s: float = 90.0, what: Callable[[], object] = str
) -> _T:
    """Return the first true result, or raise `DeadlineError` with what `what` says."""
    patience = Deadline(timeout_s)
    while not patience.expired:
        try:
            if result := condition():
                return result
        except _BEING_REDRAWN:
            pass
        time.sleep(0.02)
    raise DeadlineError(f'still waiting after {timeout_s:g} s: {what()}')


def address_in(read_log: Callable[[], str]) -> str:
    """Wait for the address that `ego3d console` prints."""
    return until(lambda: re.search(r'http://\S+', read_log()), what=read_log)[0]
