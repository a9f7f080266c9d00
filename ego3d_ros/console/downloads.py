"""The buttons that hand out CSV."""

from collections.abc import Callable

from nicegui import ui

from ego3d_ros.console.browser_tab import BrowserTab
from ego3d_ros.console.widgets import button


def download_button(tab: BrowserTab, words: str, file: str, make: Callable[[], bytes]) -> None:
    """Add a button that makes a file when it is pressed."""

    async def download() -> None:
        pressed.props('loading')
        outcome = await tab.attempt(make)
        pressed.props(remove='loading')
        if outcome.value is None:
            tab.notify(outcome.problem, 'error')
        else:
            ui.download.content(outcome.value, file, 'text/csv')

    pressed = button(words, download, icon='download')
