"""Real Chromium, and the console as an operator handles it."""

import os
import time
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys

from ego3d_benchmarks.browser import chromium, resize, until
from ego3d_ros.core.errors import UnavailableError


def open_chromium():
    try:
        return chromium()
    except UnavailableError as error:
        return (pytest.fail if os.environ.get('CI') else pytest.skip)(str(error))


class Operator:
    """With EGO3D_SCREENSHOTS set to a folder, `shot` saves what is on the screen there."""

    def __init__(self, browser, address, size=(1366, 768)):
        self.browser = browser
        resize(browser, *size)
        browser.get_log('browser')
        browser.get(address)
        until(lambda: browser.execute_script('return window.did_handshake'))

    def all(self, selector):
        shown = (
            'return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())'
        )
        return self.browser.execute_script(shown, selector)

    def find(self, selector, words=''):
        """Wait for a visible element that has some words, and return the last."""

        def fitting():
            return [each for each in self.all(selector) if not words or words in each.text]

        def what():
            return f'{selector} with {words!r}, in:\n{self.all("body")[0].text}'

        return until(fitting, what=what)[-1]

    def press(self, words, selector='button'):
        """Press what has some words, or is labelled with them."""

        def click():
            for each in self.all(selector):
                if words in (each.get_attribute('aria-label'), *each.text.splitlines()):
                    each.click()
                    return True
            return False

        until(click, what=lambda: f'{words!r}, in:\n{self.all("body")[0].text}')

    def click(self, selector, words=''):
        """Click what `find` gives, again if it was covered or redrawn just then."""
        until(lambda: self.find(selector, words).click() or True)

    def open(self, screen):
        self.press(screen, '.q-tab')
        self.find(f'section[aria-label={screen}]')

    def type(self, selector, words):
        """Replace what a field has, and press Enter."""
        keys = Keys.CONTROL, 'a', Keys.NULL, words, Keys.ENTER
        until(lambda: self.find(f'{selector} input').send_keys(*keys) or True)

    def keys(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def ask(self, question):
        before = len(self.all('.answer .badge'))
        self.type('.ask-form', question)
        until(lambda: len(self.all('.answer .badge')) > before, what=lambda: question)
        return self.find('.answer').text

    def canvas_has(self, **counts):
        def held():
            return {
                name: int(self.find('canvas').get_attribute(f'data-{name}') or -1)
                for name in counts
            }

        until(lambda: held() == counts, what=held)

    def errors(self):
        return [each['message'] for each in self.browser.get_log('browser')]

    def shot(self, name):
        if folder := os.environ.get('EGO3D_SCREENSHOTS'):
            time.sleep(0.6)  # For transitions.
            self.browser.save_screenshot(Path(folder, f'{name}.png'))
