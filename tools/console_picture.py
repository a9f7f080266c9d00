"""Takes the README's picture: `python -m tools.console_picture docs/console.jpg`."""

import io
import os
import signal
import sys
import threading
import time
from contextlib import closing
from functools import partial

from PIL import Image
from selenium.webdriver import Keys

from ego3d_benchmarks.browser import chromium, until
from ego3d_ros.backend.local import LocalBackend
from ego3d_ros.backend.player import Player
from ego3d_ros.backend.web_server import home_of, listen, make_token, serve
from ego3d_ros.console.app import build_app
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.demo.street import Street
from ego3d_ros.pipeline.perceiver import build_perceiver

_QUESTIONS = ('How many cars are within 15 m?', 'How far is the red truck?')
_PLAYING_S = 900.0


def _photograph(address: str, player: Player, file: str) -> None:
    try:
        player.ended.wait(_PLAYING_S)
        with chromium() as browser:
            find = partial(browser.find_elements, 'css selector')
            browser.get(address)
            until(lambda: find('.tile'))
            for question in _QUESTIONS:
                find('.ask-form input')[0].send_keys(question, Keys.ENTER)
                time.sleep(3.0)
            Image.open(io.BytesIO(browser.get_screenshot_as_png())).convert('RGB').save(
                file, quality=90, subsampling=0
            )
    finally:
        os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    """Play the generated street into the console, and ask about it."""
    settings = PerceptionSettings.pick({'profile': 'cpu', 'tiling': False})
    player = Player(Street(frames=6, period_s=1.0), partial(build_perceiver, settings), {})
    token = make_token()

    def tell(origin: str) -> None:
        arguments = f'{origin}/?token={token}', player, sys.argv[1]
        threading.Thread(target=_photograph, args=arguments).start()

    with listen(0) as listener, closing(LocalBackend({}, player, None)) as backend:
        serve(build_app(backend, home_of(token)), listener, token, tell)


if __name__ == '__main__':
    main()
