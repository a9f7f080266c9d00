"""The console on a memory file, in Chromium."""

import base64
import csv

import pytest
from selenium.webdriver import ActionChains, Keys

from ego3d_benchmarks.browser import resize, until
from ego3d_ros.memory.place_store import stored_places
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.pipeline.memory import sync_fleet
from test import patrols
from test.batch.bags import map_into, patrol
from test.browser import Operator

pytestmark = pytest.mark.slow

HOSTILE = '</script><img src=x onerror="document.title=1">`${document.title=2}` {{ 6 * 7 }} "\' x'
SCREENS = ('Cameras', 'Site', 'Changes', 'Alerts', 'Robots')


def places(memory):
    with MemoryReader(memory) as reader:
        return {each.place: each.outline for each in stored_places(reader).records}


def jpeg(image):
    return base64.b64decode(image.get_attribute('src').partition(',')[2])


def draw(page, name):
    page.press('Draw a place')
    canvas = page.find('canvas')
    page.find('.drawing')
    for x, y in ((-60, -60), (60, -60), (60, 60)):
        ActionChains(page.browser).move_to_element_with_offset(canvas, x, y).click().perform()
    page.shot('drawing')
    page.press('Finish')
    page.type('.dialog', name)


def test_an_answer_leads_to_its_spot_and_its_pictures_and_only_reads(operate, yard):
    before = yard.read_bytes()
    page = operate('--memory', yard)
    page.find('.badge', 'Stored')
    assert not patrols.shows_truck(jpeg(page.find('.large-view img')))

    answer = page.ask('Where did you last see the blue car?')
    assert 'Remembered' in answer
    assert 'Understood as asking where to find the blue car' in answer
    page.canvas_has(lit=1, shown=3)
    assert '08:00:00' in page.ask('When did you first see it?')

    until(lambda: page.all('.answer:last-child .evidence')[0].click() or True)
    page.find('.stamp', '2026-03-03 08:00:00')
    page.find('.above .ring')
    assert patrols.shows_truck(jpeg(page.find('.large-view img')))
    page.press('Later')
    page.find('.stamp', '12:00:00')

    suggestion = page.find('.suggestions button').text
    page.press(suggestion)
    assert 'Not understood' not in page.find('.answer:has(.badge)', suggestion).text
    assert 'Not understood' in page.ask('Flibber the wug quux')
    assert yard.read_bytes() == before


def test_the_site_at_any_time_and_an_objects_history(operate, yard):
    page = operate('--memory', yard)
    page.open('Site')
    page.canvas_has(shown=3, robots=1, hollow=0)
    page.find('.legend', 'not looked at from 2026-03-03 11:30')
    assert 'truck' not in page.find('.things').text

    page.type('.when', '9:00')
    page.find('.things', 'red truck')
    assert 'barrier' not in page.find('.things').text
    page.find('.legend', '08:30:00 to 09:00:00')
    page.canvas_has(shown=3, hollow=3)
    page.find('.q-slider [tabindex="0"]').send_keys(*[Keys.PAGE_UP] * 12)
    page.find('.things', 'barrier')
    page.type('.when', '2026-03-03 07:00')
    page.canvas_has(shown=0, robots=0)
    page.press('Latest')

    page.find('.side input').send_keys('LORRIES')
    page.click('.things .item', 'gone')
    history = page.find('.history', 'Went from loading bay').text
    assert {'robot_a saw it', 'robot_a did not see it'} <= set(history.splitlines())
    page.shot('history')


def test_changes_have_their_pictures_and_both_tables_download(operate, yard, tmp_path):
    page = operate('--memory', yard)
    allowed = {'behavior': 'allow', 'downloadPath': str(tmp_path)}
    page.browser.execute_cdp_cmd('Browser.setDownloadBehavior', allowed)
    page.open('Changes')
    page.click('.changes .item', 'Red truck')
    page.find('.detail', 'Went from loading bay')
    assert patrols.shows_truck(jpeg(page.find('img[alt=Before]')))
    assert not patrols.shows_truck(jpeg(page.find('img[alt=After]')))

    def downloaded(name, column):
        page.press('CSV')
        until((tmp_path / name).exists)
        with (tmp_path / name).open(encoding='utf-8-sig', newline='') as file:
            return {row['label']: row[column] for row in csv.DictReader(file)}

    assert downloaded('changes.csv', 'change') == {'truck': 'gone', 'barrier': 'appeared'}
    page.press('On the map')
    page.canvas_has(lit=1)
    page.press('Latest')
    page.find('.things', 'barrier')
    assert downloaded('inventory.csv', 'state')['truck'] == 'gone'


def test_places_are_drawn_renamed_and_deleted_and_reach_a_base(operate, yard, tmp_path):
    page = operate('--memory', yard)
    page.open('Site')
    draw(page, 'The Loading Bay')
    page.find('.dialog .refusal', 'already called')
    page.type('.dialog', 'fire lane')
    page.press('Rename fire lane')
    page.find('.dialog', 'Rename fire lane')
    outline = places(yard)['fire lane']
    assert outline[0][1] == outline[1][1] > outline[2][1]

    page.type('.dialog', 'exit')
    page.find('.places', 'exit')
    assert (places(yard)['exit'], 'fire lane' in places(yard)) == (outline, False)
    sync_fleet(tmp_path / 'fleet.db', {'robot_a': yard})
    assert places(tmp_path / 'fleet.db')['exit'] == outline

    page.press('Delete exit')
    page.press('Delete', '.dialog button')
    until(lambda: list(places(yard)) == ['loading bay'])


def test_names_notes_and_questions_stay_text(operate, tmp_path):
    things = {'red ' + HOSTILE.lower(): (8, 3)}
    memory = patrols.record(
        tmp_path / '`${x}<b>.db', patrols.patrol(things, patrols.START_S, HOSTILE)
    )
    page = operate('--memory', memory)
    page.find('.source', memory.name)
    assert HOSTILE in page.ask(HOSTILE)
    page.open('Site')
    draw(page, HOSTILE)
    page.find('.places', HOSTILE)
    page.find('.toast', HOSTILE)
    page.click('.things .item')
    page.find('.history', HOSTILE)
    page.press('Close')
    page.open('Alerts')
    page.type('.note-form', 'This is the kitchen')
    page.find('.refusal', 'would name a place')
    until(lambda: page.find('.note-form input').get_property('value'))
    page.type('.note-form', HOSTILE)
    page.find('.notes', HOSTILE)
    page.open('Robots')
    page.find('.robot', HOSTILE)
    assert (page.browser.title, page.all('img[src=x]')) == ('ego3d', [])


def test_a_watch_raises_an_alert_when_the_file_grows(operate, tmp_path):
    memory = patrols.record(tmp_path / 'm.db', patrols.patrol(patrols.MORNING, patrols.START_S))
    page = operate('--memory', memory)
    page.open('Alerts')
    page.type('.watch-form', 'How far is the wug?')
    page.find('.refusal')
    until(lambda: page.find('.watch-form input').get_property('value') == 'How far is the wug?')
    page.ask('Tell me when anything goes missing from the loading bay')
    page.press('Watch for this')
    page.find('.watches', 'loading bay')
    page.open('Robots')
    patrols.record(memory, patrols.patrol(patrols.NOON, patrols.START_S + patrols.HOUR_S))
    page.find('.toast.error', 'truck')
    page.click('.q-tab', 'Alerts\n1')
    page.find('.alerts .card', 'truck')
    page.shot('alerts')
    page.press('Stop watching: Tell me when anything goes missing from the loading bay')
    page.find('.watches', 'Nothing is being watched')


def test_typing_ahead_of_a_slow_link_loses_nothing_and_a_reload_keeps_the_screen(operate, yard):
    page = operate('--memory', yard)
    page.open('Alerts')
    page.find('.notes', 'No note')
    slow = 'const send = socket.emit.bind(socket); socket.emit = (...all) => setTimeout(send, 400, ...all)'  # noqa: E501
    page.browser.execute_script(slow)
    page.find('.note-form input').send_keys(
        'first note', Keys.ENTER, 'second note', Keys.ENTER, 'th'
    )
    page.find('.notes', 'second note')
    assert page.find('.note-form input').get_property('value') == 'th'
    page.browser.refresh()
    page.find('.notes', 'first note')


def test_it_works_by_keyboard_alone(operate, yard):
    page = operate('--memory', yard)

    def tab_to(selector):
        matches = 'return document.activeElement.matches(arguments[0])'
        until(lambda: page.browser.execute_script(matches, selector) or page.keys(Keys.TAB))

    page.keys('/', 'Where is the bench?', Keys.ENTER)
    page.canvas_has(lit=1)
    tab_to('[aria-label="Draw a place"]')
    page.keys(Keys.ENTER)
    page.find('canvas:focus')
    page.keys(Keys.ENTER, *[Keys.RIGHT] * 3, Keys.ENTER, *[Keys.UP] * 3, Keys.ENTER)
    tab_to('.drawing .main')
    page.keys(Keys.ENTER)
    page.find('.dialog input:focus')
    page.keys('corner', Keys.ENTER)
    page.find('.places', 'corner')
    until(lambda: not page.all('.dialog'))
    tab_to('.q-tab')
    page.keys(Keys.END, Keys.ENTER)
    page.find('.robot', 'robot_a')


@pytest.mark.parametrize('size', [(1366, 768), (1024, 768), (768, 1024)])
def test_every_screen_fits(operate, yard, size):
    page = operate('--memory', yard, size=size)
    page.ask('What has changed?')
    page.find('section[aria-label=Site]')
    for screen in SCREENS:
        page.open(screen)
        until(lambda: not page.all('.placeholder'))
        page.shot(f'{screen}-{size[0]}')
        overflows = 'return [...document.querySelectorAll("html, .screen")].map(e => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight)'  # noqa: E501
        assert not any(page.browser.execute_script(overflows)), screen
    resize(page.browser, 1366, 768)


def test_an_empty_memory_says_so_on_every_screen(operate, tmp_path):
    MemoryStore(tmp_path / 'empty.db').close()
    page = operate('--memory', tmp_path / 'empty.db')
    for screen, words in zip(
        SCREENS, ('No robot yet', 'no site map', 'No change', 'No alert', 'No robot'), strict=True
    ):
        page.open(screen)
        page.find('.screen', words)
    assert 'Cannot tell' in page.ask('Where is the truck?')
    page.shot('empty')
    (tmp_path / 'empty.db').unlink()
    page.find('.banner', 'was moved or deleted')


def test_a_page_says_when_it_is_cut_off_and_comes_back(console, browser, yard):
    token = {'EGO3D_TOKEN': 'a-token-that-outlasts-a-restart'}
    first = console('--memory', yard, **token)
    page = Operator(browser, first.address)
    page.find('.large-view img')
    assert first.stop() == 0
    page.find('#popup[aria-hidden=false]', 'Connection lost')
    page.shot('cut-off')
    console('--memory', yard, '--port', first.address.split(':')[2].partition('/')[0], **token)
    page.find('body:has(#popup[aria-hidden=true]) .large-view img')
    assert 'Remembered' in page.ask('Where is the bench?')
    browser.get('about:blank')


def test_evidence_from_a_bag_has_the_command_that_plays_it(operate, tmp_path):
    bag = patrol(tmp_path / '<b>run', seen_s=(2, 99))
    map_into(tmp_path / 'm.db', bag)
    page = operate('--memory', tmp_path / 'm.db')
    assert f"ros2 bag play '{bag}' --start-offset 2.0" in page.ask('When did you first see a car?')
    page.shot('bag')
