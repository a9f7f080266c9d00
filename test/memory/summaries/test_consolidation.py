import json
from dataclasses import replace

import pytest

from ego3d_ros.core.records import Event, Sighting, Space, Summary, Tombstone
from ego3d_ros.core.vlm import Reply
from ego3d_ros.memory.object_identity import same_objects
from ego3d_ros.memory.store.tombstones import forget
from ego3d_ros.memory.summaries.consolidation import consolidate
from test.memory.samples import at, line, texts

DAY_S = 86400


def test_a_window_gives_summaries_and_events_that_link_to_their_sources(store):
    lines = [
        line('Lifted a pallet.', 0, 'a', 'dock'),
        line('Held the door.', 60, 'b', 'dock'),
        line('Counted crates.', 0, 'c', 'store'),
    ]
    store.add([*lines, line('Next window.', 600)])
    consolidate(store, until_ns=at(700))
    together, alone = store.records(Event)
    assert (together.who, together.place, alone.who) == (('a', 'b'), 'dock', ('c',))
    assert (together.start_ns, together.end_ns) == (at(0), at(90))
    assert store.by_id(together.sources) == lines[:2]
    for part in ('When: 2023-11-14 22:20', 'Who: a and b', 'Where: dock', 'How: ', 'Held the door'):
        assert part in together.text


def test_late_data_rebuilds_its_window_and_nothing_else(store):
    store.add([line('Lifted a pallet.', 0), line('Elsewhere.', 600)])
    consolidate(store)
    store.add([line('Dropped a crate.', 30)])
    assert consolidate(store) == [at(0)]
    assert consolidate(store) == []
    assert texts(store, Summary) == ['Lifted a pallet. Dropped a crate.', 'Elsewhere.']
    assert [len(event.sources) for event in store.records(Event)] == [2, 1]


class ScriptedVlm:
    """Stands in for a VLM, to give replies that a real one cannot be made to."""

    def __init__(self, meanwhile=lambda: None, **changes):
        event = {'what': 'Unloading', 'where': 'dock', 'who': ['a', 'b'], 'how': 'by hand'}
        self.reply, self.meanwhile = json.dumps({'events': [event | changes]}), meanwhile

    def generate(self, prompt, deadline):
        self.meanwhile()
        return Reply(self.reply)


@pytest.mark.parametrize(
    ('changes', 'expected'),
    [
        ({}, [('vlm', ('a', 'b'))]),
        ({'who': ['a']}, [('vlm', ('a',)), ('extractive', ('b',))]),
        ({'who': ['nobody']}, [('extractive', ('a', 'b'))]),
        ({'what': None}, [('extractive', ('a', 'b'))]),
    ],
)
def test_a_vlms_events_are_checked_and_leave_nobody_out(store, changes, expected):
    store.add([line('Lifted.', 0, 'a', 'dock'), line('Held.', 60, 'b', 'dock')])
    consolidate(store, ScriptedVlm(**changes))
    assert [(event.method, event.who) for event in store.records(Event)] == expected


def test_what_is_forgotten_while_the_vlm_writes_stays_forgotten(store):
    store.add([line('Lifted.', 0, 'a', 'dock'), line('Held.', 60, 'b', 'dock')])
    consolidate(store, ScriptedVlm(lambda: forget(store, [Tombstone('b', at(0), at(600))])))
    consolidate(store)
    assert [event.who for event in store.records(Event)] == [('a',)]


SITE = Space('map', 'run', 'site')


def seen(agent, x, seconds=0, name='1', **fields):
    usual = {'label': 'truck', 'colour': 'red', 'space': SITE, 'motion': 'still', 'text': 'truck'}
    return Sighting(
        id=f'{agent}{name}{seconds}',
        agent=agent,
        object_id=name,
        start_ns=at(seconds),
        end_ns=at(seconds + 10),
        position=(x, 0, 0),
        **usual | fields,
    )


def passing(agent, seconds, start_x):
    path = ((0, start_x, 0, 0, 0), (10, start_x + 20, 0, 0, 0))
    return seen(agent, start_x + 20, seconds, motion='moving', path=path)


@pytest.mark.parametrize(
    ('sightings', 'sizes'),
    [
        ([seen('a', 0), seen('b', 0.8, 600)], [2]),
        ([seen('a', 0), seen('b', 3)], [1, 1]),
        ([seen('a', 0), seen('b', 3, stddev_m=1.5)], [2]),
        ([seen('a', 0), seen('b', 0, DAY_S)], [1, 1]),
        ([seen('a', 0), seen('b', 0, colour='green')], [1, 1]),
        ([seen('a', 0), seen('b', 0, label='car')], [1, 1]),
        ([seen('a', 0), seen('b', 0, space=replace(SITE, map_id='other'))], [1, 1]),
        ([seen(agent, 0, space=Space('map', 'run')) for agent in 'ab'], [1, 1]),
        ([seen('a', 0), seen('a', 50, 30)], [2]),
        ([seen('a', 0), seen('a', 1, name='2'), seen('b', 0.9)], [1, 2]),
        ([passing('a', 0, 0), passing('b', 5, 10)], [2]),
        ([passing('a', 0, 0), passing('b', 60, 0)], [1, 1]),
    ],
)
def test_which_sightings_are_of_one_object(sightings, sizes):
    assert [len(group) for group in same_objects(sightings)] == sizes
