"""Questions about what is on a site and what changed, after patrols along a lane."""

from dataclasses import replace
from datetime import timezone

import pytest

from ego3d_ros.core.answer import Question
from ego3d_ros.core.records import Note, Space
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.core.settings.nodes import WatchSettings
from ego3d_ros.core.settings.reasoner import ReasonerSettings
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.search import recall
from ego3d_ros.memory.site.identity import as_moved
from ego3d_ros.memory.site.site_map import SiteMap
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from ego3d_ros.pipeline.history import open_history
from ego3d_ros.pipeline.reasoner import MapScene
from ego3d_ros.query.frontends.conversation import last_query
from ego3d_ros.query.reasoner import Reasoner
from ego3d_ros.query.render.paraphrase import understood
from ego3d_ros.query.standing import watch
from ego3d_ros.query.standing.watches import Watches
from test.memory import samples
from test.memory.keyframes.test_search import HERE, encode, view
from test.memory.site.lane import Thing, at, drive, record

TRUCK = Thing('truck', 10, 6, size=(6, 2.4, 3))
LADDER = Thing('ladder', 20, -4, 'grey')
PALLET = Thing('pallet', 30, 4, 'brown')
BICYCLES = [Thing('bicycle', x, -6, 'blue') for x in (5, 12, 33)]
OUTLINES = {
    'loading bay': [(4, 2), (16, 2), (16, 10), (4, 10)],
    'fire lane': [(26, 2), (36, 2), (36, 6), (26, 6)],
    'kitchen': [(100, 0), (110, 0), (110, 10), (100, 10)],
}


def patrol(file, *drives):
    return record(file, *drives, places=Places(OUTLINES, 'map', 'yard'))


@pytest.fixture(scope='module')
def file(new_memory):
    """At 08:00 and 09:00 a truck is at the bay. By 12:00 it has gone, and a pallet has come."""
    return patrol(
        new_memory(),
        drive(0, [TRUCK, LADDER, *BICYCLES]),
        drive(1, [TRUCK, LADDER, *BICYCLES], agent='b', error=(0.3, -0.2)),
        drive(4, [LADDER, PALLET, *BICYCLES]),
    )


def reasoner(file, world=None):
    settings = HistorySettings(embedding_model='none', time_zone='UTC')
    scene = MapScene(world) if world else None
    return Reasoner(ReasonerSettings(), scene, open_history(file, settings), robot='a')


def ask(file, text, now_ns=at(4, 60), world=None):  # noqa: B008
    asked = reasoner(file, world)
    try:
        return asked.ask(Question(text=text, now_ns=now_ns))
    finally:
        asked.close()


def live(things=(), step=0, hour=4.1):
    return [*drive(hour, things)][step]


@pytest.mark.parametrize(
    ('text', 'value'),
    [
        ('How many bicycles are there?', 3),
        ('How many bicycles are on the site?', 3),
        ('How many bicycles did anyone see today?', 3),
        ('How many trucks are on the site?', 0),
        ('How many trucks were at the loading bay at 8:30?', 1),
        ('How many pallets are in the fire lane?', 1),
        ('What has changed?', 2),
        ('What changed since 10:00?', 2),
        ('What changed in the fire lane?', 1),
        ('What is missing?', 1),
        ('What is new?', 1),
        ('Has anything been moved?', 0),
        ('Has anything been left in the fire lane?', 1),
        ('Is the ladder still there?', 1),
        ('Is the truck still there?', 0),
        ('Is the truck still at the loading bay?', 0),
        ('Is there anything in the fire lane?', 1),
        ('Is there anything at the loading bay?', 0),
        ('Is the fire lane blocked?', 1),
        ('Is the loading bay clear?', 1),
        ('Is the truck missing?', 1),
    ],
)
def test_further_patrols_add_nothing_and_changes_are_counted(file, text, value):
    answer = ask(file, text)
    assert answer.value == value, answer.text


def test_a_change_is_dated_between_two_looks_and_cited_from_both(file):
    answer = ask(file, 'What changed at the loading bay?')
    assert 'A red truck went from loading bay between 2026-03-03 09:00' in answer.text
    assert [each.time_ns < at(4) for each in answer.evidence] == [True, False]
    assert 'and 12:00' in ask(file, 'When did the truck leave?').text
    assert 'between 2026-03-03 09:00' in ask(file, 'When did the pallet arrive?').text


def test_each_side_of_a_change_is_cited_from_the_robot_and_the_spot_of_that_look(new_memory):
    file = patrol(
        new_memory(),
        drive(0, [TRUCK, LADDER]),
        drive(4, [replace(LADDER, x=8, y=4), PALLET], agent='b'),
    )
    with MemoryStore(file) as store:  # The lane has no appearances, by which a move would be told.
        consolidate(store)
        site_map = SiteMap(store)
        with store.transaction():
            for stay in as_moved(*site_map.objects(['ladder'])):
                site_map.put(stay)
            site_map.save()
    cited = {each.text: each for each in ask(file, 'What has changed?').evidence}
    assert {text.rpartition(' ')[2] for text in cited} == {'appeared', 'gone', 'moved'}
    assert {(text[:5], each.agent) for text, each in cited.items()} == {
        ('Befor', 'a'),
        ('After', 'b'),
    }
    moved = [each.pose.pose.position[0] for text, each in cited.items() if 'moved' in text]
    assert moved == [20, 8]


def test_a_stay_lasts_through_the_time_between_patrols(file):
    assert ask(file, 'How long has the ladder been there?').value == pytest.approx(14400, abs=60)
    assert 'truck' in ask(file, 'What was at the loading bay at 8:30?').text


def test_what_nobody_has_looked_at_is_neither_there_nor_gone(file):
    assert ask(file, 'Is the ladder still there?', at(9)).status == 'no_data'
    assert ask(file, 'Was the truck at the loading bay at 11:00?').status == 'no_data'
    assert ask(file, 'Is there a truck in the kitchen?').status == 'no_data'
    assert ask(file, 'What changed since 13:00?', at(9)).status == 'no_data'
    assert ask(file, 'What changed in the cellar?').status != 'ok'


@pytest.mark.parametrize(
    'text', ['Go to the truck', 'Where is the truck?', 'How far is the truck?']
)
@pytest.mark.parametrize('world', [None, live()])
def test_there_is_no_way_to_what_has_gone(file, text, world):
    answer = ask(file, text, at(4.1), world)
    assert (answer.pose, answer.value) == (None, None)
    assert 'gone' in answer.text


def test_the_nearest_may_be_out_of_view(file):
    world = live([BICYCLES[2]], step=19)
    answer = ask(file, 'Go to the nearest bicycle', world.stamp_ns, world)
    assert answer.pose.pose.position[0] < 19
    world = live([BICYCLES[2]], step=30)
    answer = ask(file, 'Go to the nearest bicycle', world.stamp_ns, world)
    assert (answer.method, answer.pose.pose.position[0] > 30) == ('geometry', True)


def test_a_place_is_a_goal_although_no_robot_has_been_there(file):
    for text in ('Go to the kitchen', 'Where is the kitchen?'):
        x, y, _ = ask(file, text, at(4.1), live()).pose.pose.position
        assert (100 < x < 110, 0 < y < 10) == (True, True)


def test_a_place_holds_what_the_robot_sees_this_moment(file):
    world = live([Thing('person', 10, 5)])
    assert ask(file, 'Is anyone in the loading bay?', world.stamp_ns, world).value == 1
    assert ask(file, 'Is anyone in the loading bay?', world.stamp_ns, live()).value == 0


def test_the_notes_are_listed_latest_first(new_memory):
    file = patrol(new_memory(), drive(0, [LADDER]), drive(1, [LADDER], agent='b'))
    assert ask(file, 'What notes are there?').status == 'not_found'
    with MemoryStore(file) as store:
        store.add(
            Note(id=text, agent=agent, start_ns=at(hour), end_ns=at(hour), text=text)
            for hour, agent, text in ((1, 'a', 'Oil. Take care.'), (3, 'b', 'The door sticks'))
        )
    for text in ('What notes are there?', 'Show me the notes', 'How many notes are there?'):
        said = (answer := ask(file, text)).text
        assert (answer.value, said[:7]) == (2, '2 notes')
        assert said.index('The door sticks') < said.index('Oil. Take care.')
    for text in ('Which notes were left since 10:00?', 'List the notes from robot b'):
        assert 'Oil' not in (answer := ask(file, text)).text
        assert 'door' in answer.text
    assert understood(answer, timezone.utc) == 'for the notes of b (in the past)'


def test_a_note_gives_a_position_only_if_it_speaks_of_the_spot(new_memory):
    file = patrol(new_memory(), drive(0, [LADDER]))
    texts = [
        'The kitchen is closed',
        'The ladder is broken',
        'The van left at noon',
        'The key is here',
    ]
    with MemoryStore(file) as store:
        where = {'position': (39.0, 0.0, 0.0), 'space': Space('map', '', 'yard')}
        store.add(
            [
                Note(id=f'n{n}', agent='a', start_ns=at(1), end_ns=at(1), text=text, **where)
                for n, text in enumerate(texts)
            ]
        )
    poses = {
        noun: ask(file, f'Where is the {noun}?', at(1, 5)).pose
        for noun in ('kitchen', 'ladder', 'van', 'key')
    }
    assert {noun: pose and round(pose.pose.position[0]) for noun, pose in poses.items()} == {
        'kitchen': 105,
        'ladder': 20,
        'van': None,
        'key': 39,
    }


def test_runs_without_a_shared_frame_are_not_compared(new_memory):
    file = record(new_memory(), drive(0, [TRUCK], map_id=''), drive(4, [], map_id=''))
    texts = 'What has changed?', 'Is the truck still there?', 'Go to the truck'
    for text in (*texts, 'When did the truck leave?'):
        answer = ask(file, text)
        assert (answer.status, 'shared_frame' in answer.text) == ('no_data', True), answer.text


def test_a_request_for_an_earlier_now_knows_nothing_of_later_looks(file):
    assert ask(file, 'Is the truck still there?', at(1, 60)).value == 1


def test_the_base_tells_of_each_thing_that_is_left_in_a_place(new_memory, monkeypatch):
    monkeypatch.setattr(watch, '_MEMORY_PERIOD_S', 0.0)
    file, alerts = patrol(new_memory(), drive(0, [LADDER])), []
    base = replace(reasoner(file), robot='')
    watches = Watches(WatchSettings(), lambda: base, agent='fleet', on_alert=alerts.append)
    watches.add(Question(text='Tell me when anything is left in the fire lane'), at(0, 30))
    cone = Thing('bicycle', 34, 4)
    for hour, things in enumerate([[LADDER], [PALLET], [PALLET], [PALLET, cone], []], start=1):
        patrol(file, drive(hour, things))
        for seconds in (30, 40):
            watches.check(None, at(hour, seconds))
    base.close()
    assert [(each.state, (each.time_ns - at(0)) // (at(1) - at(0))) for each in alerts] == [
        ('false', 0),
        ('true', 2),
        ('true', 4),
        ('false', 5),
    ]
    assert 'pallet appeared at fire lane' in alerts[1].answer.text


@pytest.mark.parametrize('text', ['Go to the truck you saw this morning', 'Go to the truck b saw'])
def test_no_wording_gives_a_goal_at_what_has_gone(file, text):
    answer = ask(file, text, at(4.1), live())
    assert (answer.status, answer.pose) == ('not_found', None)


def test_a_glimpse_is_no_goal(new_memory):
    file = patrol(new_memory(), drive(0, [replace(TRUCK, steps=[8, 9])]), drive(1, []))
    answer = ask(file, 'Go to the truck', at(4.1), live())
    assert (answer.status, answer.pose) == ('no_data', None)
    assert ask(file, 'Is the truck still there?').status == 'no_data'


@pytest.mark.parametrize(
    ('text', 'status'),
    [
        ('Did the truck leave before 10:00?', 'no_data'),
        ('Did the truck leave after 10:00?', 'no_data'),
        ('Did the truck leave after 8:30?', 'ok'),
        ('Did the truck leave before 8:30?', 'not_found'),
        ('Did the pallet arrive before 11:00?', 'no_data'),
        ('Did anything change between 10:00 and 10:05?', 'no_data'),
        ('Has anything been left in the kitchen?', 'no_data'),
    ],
)
def test_what_happened_between_looks_is_not_dated_more_finely(file, text, status):
    answer = ask(file, text)
    assert answer.status == status, answer.text


def test_a_robot_is_told_of_its_own_sites_changes(file):
    world = next(drive(4.1, [], map_id='north'))
    assert 'truck' not in ask(file, 'What is missing?', at(4.1), world).text


def test_a_change_that_arrives_late_is_told_however_many_there_are(new_memory, monkeypatch):
    monkeypatch.setattr(watch, '_MEMORY_PERIOD_S', 0.0)
    row, alerts = [Thing('bicycle', 3 * n, -5) for n in range(1, 13)], []
    file = patrol(new_memory(), drive(0, []), drive(0, [], agent='b', y=100))
    base = replace(reasoner(file), robot='')
    watches = Watches(WatchSettings(), lambda: base, agent='fleet', on_alert=alerts.append)
    watches.add(Question(text='Tell me when anything appears on the site'), at(0, 30))
    late = drive(1, [replace(PALLET, y=104)], agent='b', y=100)
    for hour, maps in enumerate([drive(2, row), late, drive(4, row[:-1])], start=3):
        patrol(file, maps)
        watches.check(None, at(hour))
    base.close()
    assert [each.state for each in alerts] == ['false', 'true', 'true']
    assert 'pallet' in alerts[-1].answer.text


def test_what_nobody_listed_is_found_in_stored_views_for_as_long_as_they_show_it(
    new_memory, monkeypatch
):
    monkeypatch.setattr(recall, 'TextTowers', lambda: encode)
    file = patrol(new_memory(), drive(0, [LADDER]), drive(1, [LADDER]))

    def store_views(hour, *things):
        seconds = (at(hour) - samples.at(0)) / 1e9
        with MemoryStore(file) as store:
            store.add([view(seconds, 0, *things), view(seconds + 2, 3, *things)])

    store_views(0, (HERE, 0.6, 'pole', 0.2))
    answer = ask(file, 'Where did you see a fire extinguisher?')
    assert answer.pose.pose.position[:2] == pytest.approx(HERE[:2], abs=0.1)
    assert 'by_appearance' in {each.code for each in answer.warnings}
    assert ask(file, 'Go to the fire extinguisher', at(4.1), live()).status == 'ok'
    assert ask(file, 'Did you see a fire extinguisher after 8:30?').status == 'not_found'
    store_views(1)
    assert ask(file, 'Go to the fire extinguisher', at(4.1), live()).status == 'no_data'


def test_a_follow_up_asks_when_it_came_or_went(file):
    asked = reasoner(file)
    first = asked.ask(Question(text='Is the truck still there?', now_ns=at(4, 60)))
    second = asked.ask(Question(text='When did it leave?', query=last_query(first)))
    asked.close()
    assert 'went from loading bay between' in second.text


def test_a_robot_with_a_map_tells_of_what_is_out_of_view(file):
    def asked(text):
        return ask(file, text, at(4.1), live())

    assert 'the whole site has 3 blue bicycles' in asked('How many bicycles are there?').text
    assert asked('How many bicycles do we have?').value == 3
    assert asked('Is there a ladder anywhere?').value == 1
    assert asked('How many bicycles are within 3 m?').text.count('site') == 0


def test_what_is_back_is_not_missing(new_memory):
    drives = drive(0, [TRUCK, LADDER]), drive(1, []), drive(2, []), drive(4, [TRUCK])
    answer = ask(patrol(new_memory(), *drives), 'What is missing?')
    assert (answer.value, 'ladder' in answer.text) == (1, True)
