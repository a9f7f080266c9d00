"""How fluid the console is on a large site, in a real browser."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from selenium.webdriver import Chrome, Keys

from ego3d_benchmarks.browser import address_in, chromium, until
from ego3d_benchmarks.simulators.large_site import write_large_site
from ego3d_benchmarks.speed.timing import Figures, spread

# Each returns milliseconds, by the page's own clock.
_PANNING = """
const [done] = arguments, canvas = document.querySelector('canvas'), stamps = [];
(function step(stamp) {
  if (stamp) stamps.push(stamp);
  const key = stamps.length % 2 ? 'ArrowLeft' : 'ArrowRight';
  canvas.dispatchEvent(new KeyboardEvent('keydown', { key }));
  if (stamps.length <= 120) requestAnimationFrame(step);
  else done(stamps.slice(1).map((each, index) => each - stamps[index]));
})();"""
_SLIDING = """
window.taken = [];
let pressed = 0;
addEventListener('keydown', () => (pressed = performance.now()), true);
new MutationObserver(() => {
  if (pressed) taken.push(performance.now() - pressed);
  pressed = 0;
}).observe(document.querySelector('canvas'), { attributes: true });"""
_STEPS = 20


def measure_large_site(objects: int, robots: int) -> Figures:
    """Open each screen of a memory file, drag the map, and step through time."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix='ego3d-bench-')))
        browser = stack.enter_context(chromium())
        write_large_site(memory := folder / 'site.db', objects, robots)
        command = [
            sys.executable,
            '-m',
            'ego3d_ros.cli',
            'console',
            '--no-vlm',
            '--memory',
            str(memory),
        ]
        with (log := folder / 'log').open('w') as output:
            server = stack.enter_context(subprocess.Popen(command, stdout=output, stderr=output))
        stack.callback(server.terminate)
        address = address_in(log.read_text)
        return _measure(browser, address)


def _measure(browser: Chrome, address: str) -> Figures:
    def seconds(act: Callable[[], object], selector: str) -> float:
        began_s = time.perf_counter()
        act()
        until(lambda: browser.find_elements('css selector', selector))
        return time.perf_counter() - began_s

    def press(selector: str, index: int = 0) -> Callable[[], None]:
        return browser.find_elements('css selector', selector)[index].click

    opening_s = {'page': seconds(lambda: browser.get(address), '.suggestions button')}
    opening_s['site'] = seconds(press('.q-tab', 1), 'canvas[data-shown]:not([data-shown="0"])')
    opening_s['then_its_robots'] = seconds(str, 'canvas:not([data-robots="0"])')
    canvas = browser.find_element('css selector', 'canvas')
    counts = {name: int(canvas.get_attribute(f'data-{name}') or 0) for name in ('shown', 'robots')}
    frames_ms = browser.execute_async_script(_PANNING)
    browser.execute_script(_SLIDING)
    slider = browser.find_element('css selector', '.q-slider [tabindex="0"]')
    for _ in range(_STEPS):
        slider.send_keys(Keys.LEFT)
        time.sleep(0.1)
    steps_ms = browser.execute_script('return taken')
    opening_s['history'] = seconds(press('.things .item'), '.history dl')
    browser.switch_to.active_element.send_keys(Keys.ESCAPE)
    until(lambda: not browser.find_elements('css selector', '.q-dialog'))
    opening_s['changes'] = seconds(press('.q-tab', 2), '.changes .item')
    return {
        'objects_on_screen': counts['shown'],
        'robots_on_screen': counts['robots'],
        'opening_s': opening_s,
        'frame_while_panning': spread([each / 1000 for each in frames_ms]),
        'slider_step': spread([each / 1000 for each in steps_ms]),
    }
