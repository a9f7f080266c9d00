import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress

import pytest

from ego3d_ros.backend.edits import add_place
from ego3d_ros.backend.evidence import site_of_map, spots_by_site
from ego3d_ros.backend.local import LocalBackend
from ego3d_ros.core.answer import Question
from ego3d_ros.core.errors import InputError
from ego3d_ros.memory.place_store import stored_places
from ego3d_ros.memory.store.reader import MemoryReader
from test import patrols

SQUARE = [(0, 0), (4, 0), (4, 4), (0, 4)]


def test_a_new_runs_evidence_and_places_stay_off_an_old_runs_map(tmp_path):
    memory = patrols.record(
        tmp_path / 'm.db', patrols.patrol(patrols.MORNING, patrols.START_S, map_id='')
    )
    *_, world = patrols.patrol(patrols.NOON, patrols.START_S + patrols.HOUR_S, map_id='')
    with closing(LocalBackend({'embedding_model': 'none'}, world, memory)) as backend:
        [old] = backend.memory.contents().sites
        answer = backend.ask(Question(text='How far is the barrier?'))
        assert spots_by_site(backend, answer.evidence) == {site_of_map(world): [(19.0, -3.0)]}
        assert site_of_map(world) != old
        with pytest.raises(InputError, match='one run'):
            add_place(backend, 'dock', SQUARE, old)
        assert 'Named' in add_place(backend, 'dock', SQUARE, site_of_map(world))
        assert [each.is_live for each in backend.robots()] == [False]


@pytest.mark.parametrize('name', ['R&D', 'Gate #2', 'Bay 3-4'])
def test_any_name_that_is_drawn_can_be_asked_about(tmp_path, name):
    memory = patrols.record(tmp_path / 'm.db', patrols.patrol(patrols.MORNING, patrols.START_S))
    with closing(LocalBackend({'embedding_model': 'none'}, None, memory)) as backend:
        add_place(backend, name, [(2, 4), (6, 4), (6, 8), (2, 8)], ('map', 'yard', ''))
        assert 'blue car' in backend.ask(Question(text=f'What is at {name}?')).text


def name_bays(memory, x, together):
    """Try to give each of some names to a square at x, and return those that were given."""
    given = {}
    with closing(LocalBackend({'embedding_model': 'none'}, None, memory)) as backend:
        for name in (f'bay {number}' for number in range(20)):
            together.wait(120)
            with suppress(InputError):
                add_place(backend, name, [(x + dx, y) for dx, y in SQUARE], ('map', 'yard', ''))
                given[name] = x
    return given


@pytest.mark.slow
def test_of_two_processes_that_give_one_name_at_once_one_is_refused(tmp_path):
    memory = patrols.record(tmp_path / 'm.db', patrols.patrol(patrols.MORNING, patrols.START_S))
    spawning = multiprocessing.get_context('spawn')
    with spawning.Manager() as manager, ProcessPoolExecutor(2, spawning) as pool:
        first, second = pool.map(name_bays, [memory] * 2, (100, 200), [manager.Barrier(2)] * 2)
    with MemoryReader(memory) as reader:
        held = {each.place: each.outline[0][0] for each in stored_places(reader).records}
    del held['loading bay']
    assert (len(first) + len(second), held) == (20, first | second)


def test_a_robot_is_in_the_place_that_it_entered_with_its_last_map(tmp_path):
    memory = patrols.record(tmp_path / 'm.db', patrols.patrol(patrols.MORNING, patrols.START_S))
    with closing(LocalBackend({'embedding_model': 'none'}, None, memory)) as backend:
        add_place(backend, 'dock', [(18.5, -1), (22, -1), (22, 1), (18.5, 1)], ('map', 'yard', ''))
        assert backend.robots()[0].stored.place == 'dock'
        assert 'dock' in backend.ask(Question(text='Where are the robots?')).text
