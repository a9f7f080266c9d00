"""The console on a recording, whose detector is the user's, so that no network is loaded."""

import pytest

from ego3d_benchmarks.browser import until
from test.cli.test_own_detector import params_file, yolo_bag

pytestmark = pytest.mark.slow


def test_it_plays_pauses_and_lights_up_evidence(operate, tmp_path):
    bag = yolo_bag(tmp_path / 'bag', seconds=60)
    page = operate('--source', bag, '--params-file', params_file(tmp_path))
    page.find('.large-view img')
    first = page.find('.stamp').text
    until(lambda: page.find('.stamp').text != first)
    link = page.browser.execute_script('const {id} = socket; socket.io.engine.close(); return id')
    until(lambda: page.browser.execute_script('return socket.id') not in (None, link))
    page.find('body:has(#popup[aria-hidden=true])')
    later = page.find('.stamp').text
    until(lambda: page.find('.stamp').text != later)
    page.press('Pause')
    page.find('header .badge', 'Paused at')

    assert 'Measured' in page.ask('How far is the person?')
    lit, picture = page.find('.large-view .lit').rect, page.find('.large-view img').rect
    assert lit['x'] + lit['width'] / 2 == pytest.approx(picture['x'] + picture['width'] / 2, abs=3)
    page.find('.above .ring')
    assert 'Remembered' in page.ask('When did you first see a person?')

    page.open('Alerts')
    page.type('.note-form', 'The gate is open')
    page.find('.toast', 'not kept')
    page.open('Cameras')
    page.press('Play')
    page.find('header .badge', 'Playing')


def test_a_model_that_cannot_be_loaded_is_named_on_the_page(operate, tmp_path):
    bag = yolo_bag(tmp_path / 'bag', seconds=1)
    page = operate('--source', bag, '--profile', 'cpu', '-p', f'detector_model:={tmp_path}')
    page.find('header .badge.error', 'Stopped')
    page.find('.banner', tmp_path.name)
