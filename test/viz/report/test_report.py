"""`ego3d report`, opened in a browser."""

from dataclasses import replace

import pytest
from selenium.webdriver import Keys

from ego3d_ros.demo.street import Street
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.pipeline.memory import remembering, sync_fleet
from ego3d_ros.viz.report.moments import moments_of_drive
from test.cli.command import ego3d
from test.memory.samples import YARD, drive, note, world
from test.memory.site import lane

SHOWN = '.moment:not([hidden])'
HOSTILE = '</script><script>document.title = "taken"</script><img src=x onerror=alert(1)>'
LEXICAL = '--no-vlm', '-p', 'embedding_model:=none'


@pytest.fixture
def fleet(tmp_path):
    with remembering(tmp_path / 'a.db', places=YARD) as recorder:
        for each in drive():
            recorder.add(each)
    with MemoryStore(tmp_path / 'b.db') as store:
        store.add([note(f'The gate says {HOSTILE}', 40, 'b')])
    sync_fleet(tmp_path / 'the fleet', {name: tmp_path / f'{name}.db' for name in 'ab'})
    return tmp_path / 'the fleet'


def report(source, out, *arguments):
    done = ego3d('report', source, '--out', out, *LEXICAL, *arguments)
    assert done.returncode == 0, done.stderr
    return out


@pytest.mark.slow
def test_a_memory_has_a_slider_timelines_and_answers_that_lead_to_evidence(fleet, tmp_path, visit):
    find = visit(report(fleet, tmp_path / 'r.html', '-q', 'Where did a last see the person?'))
    assert [each.text for each in find('.timeline h2')] == ['a', 'b']
    assert {'dock', 'gate', 'stopped', 'moving'} <= {each.text for each in find('.lane b')}

    [slider], [time] = find('#slider'), find('#time')
    assert slider.get_attribute('max') == slider.get_attribute('value') == '2'
    slider.send_keys(Keys.HOME)
    assert time.text == '2023-11-14 22:20:00.0'
    assert find(f'{SHOWN} .above img')[0].get_property('naturalWidth') == 520

    find('.evidence')[0].click()
    assert time.text == '2023-11-14 22:20:30.0'
    assert 'person' in find(f'{SHOWN} button.chosen')[0].text
    assert find(f'{SHOWN} .ring')[0].is_displayed()

    find('.timeline[data-agent=b] .lane')[0].click()
    assert find('#agent')[0].get_attribute('value') == 'b'


@pytest.mark.slow
def test_markup_in_a_note_or_a_question_stays_text(fleet, tmp_path, visit, browser):
    find = visit(report(fleet, tmp_path / 'r.html', '-q', HOSTILE, '-q', 'What does the gate say?'))
    find('#agent option[value=b]')[0].click()
    assert HOSTILE in find(f'{SHOWN} .told')[0].text
    assert find('.answer h2')[0].text == HOSTILE
    assert (browser.title, len(find('script'))) == ('the fleet · ego3d', 1)


@pytest.mark.slow
def test_a_memory_shows_what_changed(tmp_path, visit):
    file = lane.record(
        tmp_path / 'a.db', lane.drive(0, [lane.Thing('truck', 20, -6)]), lane.drive(1, [])
    )
    [change] = visit(report(file, tmp_path / 'r.html'))('#changes article')
    assert change.text.startswith('gone red truck\nbetween 2026-03-03')


@pytest.mark.model
def test_evidence_is_marked_in_a_recordings_views(shared_data, tmp_path, visit):
    arguments = '--scene', 'scene-0003', '--profile', 'cpu', '-p', 'tiling:=false'
    question = '-q', 'How far is the nearest car in front?'
    find = visit(report(shared_data / 'nuscenes', tmp_path / 'r.html', *arguments, *question))
    assert len(find(f'{SHOWN} .view img')) == 6
    assert not find('.box.chosen')
    find('.evidence')[0].click()
    assert find('figure:has(.box.chosen) img')[0].get_attribute('alt') == 'CAM_FRONT'


@pytest.mark.parametrize(('count', 'most'), [(9, 4), (None, 3), (2, 4), (9, 1)])
def test_a_long_drive_is_thinned_and_keeps_its_end(count, most):
    frame_set = replace(next(Street().frame_sets()), frames=())
    maps = [world(second, x=second) for second in range(9)]
    moments = moments_of_drive(((frame_set, each) for each in maps), count=count, most=most)
    assert most / 2 <= len(moments) <= most
    assert moments[-1].world is maps[-1]


@pytest.mark.parametrize(
    'arguments', [['absent'], ['absent.db'], ['empty.db'], ['empty.db', '--out', 'empty.db']]
)
@pytest.mark.slow
def test_bad_input_is_one_line_and_writes_nothing(tmp_path, arguments):
    MemoryStore(tmp_path / 'empty.db').close()
    done = ego3d('report', *arguments, cwd=tmp_path)
    assert (done.returncode, done.stderr.count('\n')) == (2, 1)
    assert not list(tmp_path.glob('*.html'))
