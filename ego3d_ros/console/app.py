"""The console's web application."""

from importlib.resources import files

from fastapi import FastAPI
from nicegui import app, ui

from ego3d_ros.backend.protocol import Backend
from ego3d_ros.console.browser_tab import BrowserTab
from ego3d_ros.console.feeds import Feeds
from ego3d_ros.console.page import ConsolePage

_RECONNECT_S = 20.0
"""A page that is cut off for longer is loaded afresh."""
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">'
    '<rect width="32" height="32" rx="7" fill="#12161e"/>'
    '<path d="M16 5l9 21-9-5-9 5z" fill="#58beff"/></svg>'
)


def build_app(backend: Backend, home: str) -> FastAPI:
    """Return the application, with its pages under `home`. A process can have only one."""
    feeds = Feeds(backend)
    style = (files('ego3d_ros.console') / 'data' / 'console.css').read_text(encoding='utf-8')

    @ui.page('/')
    def page(screen: str = '') -> None:
        ui.add_css(style)
        ui.colors(primary='#58beff', negative='#d63c3c', dark='#1b212c', dark_page='#12161e')
        ConsolePage(BrowserTab(backend, feeds), screen)

    app.on_shutdown(feeds.close)
    served = FastAPI(openapi_url=None)
    ui.run_with(
        served,
        mount_path=home,
        title='ego3d',
        favicon=_ICON,
        dark=True,
        language='en-US',
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=_RECONNECT_S,
        show_welcome_message=False,
    )
    return served
