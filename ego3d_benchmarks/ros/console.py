"""What the console costs running nodes, and how soon it shows their maps."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from ego3d_benchmarks.browser import address_in, chromium, until
from ego3d_benchmarks.ros.session import Child, open_session
from ego3d_benchmarks.speed.footage import Footage
from ego3d_benchmarks.speed.robot import MapLog
from ego3d_benchmarks.speed.timing import Figures, spread
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.ros.clients.scene import RemoteScene

_BROWSERS = 3
_START_S, _MAP_S = 900.0, 300.0
_LAPSE_S = 10.0
_NOTE_PAINTS = """
window.painted = { above: [], strip: [] };
document.addEventListener('load', ({ target }) => {
  const kind = Object.keys(painted).find((each) => target.closest?.(`.${each}`));
  if (kind) requestAnimationFrame(() => painted[kind].push(Date.now() / 1000));
}, true);"""


def measure_live_console(
    values: Mapping[str, object], footage: Footage, window_s: float, rounds: int
) -> Figures:
    """Count detections with no page open and with three, in turn. The browsers run here too."""
    with open_session() as session, ExitStack() as stack:
        alone = {'vlm': 'none', 'memory_file': str(session.folder / 'memory.db')}
        given = PerceptionSettings.pick(values).model_dump(mode='json', exclude_defaults=True)
        perception = session.start('perception', given | {'autostart': True})
        session.start('reasoner', alone)
        session.start('memory', alone)
        session.start_cameras(footage, raw=False)
        console, maps = session.start_console(), MapLog(session.check_alive)
        RemoteScene(session.node, on_map=maps.add)
        session.spin()
        address = address_in(console.log.read_text)
        browsers = [stack.enter_context(chromium()) for _ in range(_BROWSERS)]
        maps.wait(_START_S)
        windows: dict[str, list[Figures]] = {'no_browser': [], 'three_browsers': []}
        delays_s: dict[str, list[float]] = {'above': [], 'strip': []}
        for _ in range(rounds):
            time.sleep(_LAPSE_S)
            windows['no_browser'].append(_window(maps, window_s, perception, console))
            for browser in browsers:
                browser.get(address)
                until(partial(browser.find_elements, 'css selector', '.tile'))
                browser.execute_script(_NOTE_PAINTS)
            first = maps.wait(_MAP_S) + 1
            windows['three_browsers'].append(_window(maps, window_s, perception, console))
            came_s = [at + time.time() - time.monotonic() for at, _ in maps.entries[first:-1]]
            for browser in browsers:
                for kind, painted_s in browser.execute_script('return painted').items():
                    delays_s[kind] += _delays(came_s, painted_s)
                browser.get('about:blank')
    figures = {
        name: {key: [round(each[key], 3) for each in own] for key in own[0]}
        for name, own in windows.items()
    }
    without, beside = (sum(each['images_per_s']) for each in figures.values())
    return {
        'perception_slowed_by': 1 - beside / without,
        **figures,
        'map_on_screen': spread(delays_s['above']),
        'pictures_on_screen': spread(delays_s['strip']),
    }


def _window(maps: MapLog, window_s: float, perception: Child, console: Child) -> Figures:
    entries = maps.entries
    first = last = maps.wait(_MAP_S)
    before_s = perception.cpu_s(), console.cpu_s(), _busy_s()
    while last == first or entries[last][0] - entries[first][0] < window_s:
        last = maps.wait(_MAP_S)
    lasted_s = entries[last][0] - entries[first][0]
    own_s = perception.cpu_s() - before_s[0], console.cpu_s() - before_s[1]
    return {
        'images_per_s': sum(count for _, count in entries[first + 1 : last + 1]) / lasted_s,
        'perception_cores': own_s[0] / lasted_s,
        'console_cores': own_s[1] / lasted_s,
        'other_cores': (_busy_s() - before_s[2] - sum(own_s)) / lasted_s,
    }


def _busy_s() -> float:
    user, nice, system = Path('/proc/stat').read_text().split()[1:4]
    return (int(user) + int(nice) + int(system)) / os.sysconf('SC_CLK_TCK')


def _delays(came_s: Sequence[float], painted_s: Sequence[float]) -> list[float]:
    """Return the time from each map's reaching a subscriber to the next paint."""
    return [
        min(at for at in painted_s if at > each) - each for each in came_s if each < max(painted_s)
    ]
