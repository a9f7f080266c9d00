"""The rule and the bookkeeping, with made-up embeddings. `test_real_detector.py` has real ones."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import DeadlineError, InputError, ModelError
from ego3d_ros.core.recall import Scope, Span
from ego3d_ros.core.records import Region, Space
from ego3d_ros.memory.keyframes import search as search_module
from ego3d_ros.memory.keyframes.embeddings import appearances_of
from ego3d_ros.memory.keyframes.projection import in_picture
from ego3d_ros.memory.keyframes.search import KeyframeSearch
from ego3d_ros.memory.site.appearance import likeness
from test.memory.samples import at, episode, keyframe

SITE = Space('map', 'one', 'yard')
HERE, THERE = (10.0, 2.0, 1.0), (10.0, -3.0, 1.0)


def view(seconds, x, *things, **fields):
    """Each thing is a position, its score for any phrase, a noun, and its score for that."""
    fields = {'space': SITE, 'detector': 'owl', 'threshold': 0.1, 'reach_m': 3.0} | fields
    frame, regions = keyframe(seconds, x, dimensions=2, **fields), []
    for position, score, label, own in things:
        ((u, v),) = in_picture(frame, [position]).tolist()
        box, shift = (u - 0.03, v - 0.03, u + 0.03, v + 0.03), logit(score) - 1
        regions.append(
            Region(box=box, label=label, score=own, shift=shift, scale=1, position=position)
        )
    return replace(frame, regions=tuple(regions), embeddings=b'\x7f\0' * len(regions))


def encode(detector, phrase, deadline):
    """Stands in for a text tower."""
    if detector != 'owl':
        raise ModelError(f'{detector} is not here')
    return np.array([1, 0], np.float32)


def find(store, phrase='ladder', **scope):
    return KeyframeSearch(store, encode).search(phrase, Scope(**scope))


def test_views_of_one_thing_are_merged_across_robots_and_not_across_sites(store):
    ladder, near, second = (
        (p, s, 'pole', 0.2) for p, s in ((HERE, 0.6), ((10.4, 2.1, 1), 0.4), (THERE, 0.3))
    )
    store.add([view(0, 0, ladder, second), view(900, 3, near, agent='b')])
    store.add([view(1800, 0, second, space=Space('map', 'one', 'elsewhere'))])
    best, *others = find(store).hits
    assert (len(best.views), best.agents, best.score) == (2, ('a', 'b'), 0.6)
    assert (best.first_ns, best.last_ns) == (at(0), at(900))
    assert best.position == pytest.approx(HERE, abs=0.4)
    assert {each.space.map_id for each in others} == {'yard', 'elsewhere'}
    assert [each.agent for each in find(store, agents=('b',)).hits] == ['b']
    assert not find(store, places=('dock',)).searched


@pytest.mark.parametrize(
    ('phrase', 'score', 'rival', 'verdict'),
    [
        ('ladder', 0.5, ('pole', 0.3), 'yes'),
        ('ladder', 0.13, ('ladder', 0.13), 'doubtful'),
        ('ladder', 0.05, ('pole', 0.03), 'no'),
        ('forklift', 0.3, ('truck', 0.7), 'no'),
        ('police car', 0.6, ('car', 0.6), 'doubtful'),
        ('palm tree', 0.6, ('tree', 0.2), 'yes'),
        ('lorries', 0.4, ('truck', 0.7), 'yes'),
    ],
)
def test_a_phrase_has_to_stand_up_to_the_common_nouns(store, phrase, score, rival, verdict):
    store.add(view(step, 3 * step, (HERE, score, *rival)) for step in range(2))
    found = find(store, phrase)
    assert ('yes' if found.hits else 'doubtful' if found.doubtful else 'no') == verdict


def test_one_view_does_not_outweigh_the_others(store):
    scores = (0.6, 0.3, 0.3)
    store.add(view(n, n, (HERE, score, 'car', 0.35)) for n, score in enumerate(scores))
    assert not find(store, 'police car').hits


def test_one_view_is_enough_unless_the_next_saw_nothing_there(store):
    store.add([view(-5, 0), view(0, 0, (HERE, 0.5, 'pole', 0.2))])
    assert find(store).hits
    store.add([view(1, 3)])
    assert not find(store).hits
    assert find(store).doubtful


def test_a_view_that_was_found_unchanged_counts_as_seen_then(store):
    store.add([frame := view(0, 0, (HERE, 0.5, 'ladder', 0.5))])
    store.add([replace(episode('', 7200), revisited=(frame.id, 'pruned')), episode('', 9000)])
    (hit,) = find(store, span=Span(at(7000), at(8000))).hits
    assert (hit.stamp_ns, hit.last_ns) == (at(0), at(7200))
    search = KeyframeSearch(store, encode)
    assert search.covers(Scope())
    assert not search.covers(Scope(span=Span(at(8000), at(9999))))


def test_a_long_search_stops_and_says_so(store, monkeypatch):
    store.add(view(step, step, ((step + 9.0, 2, 1), 0.5, 'ladder', 0.5)) for step in range(200))
    assert find(store).is_whole
    monkeypatch.setattr(search_module, '_LONGEST_S', 0.0)
    found = find(store)
    assert (found.is_whole, max(each.last_ns for each in found.hits)) == (False, at(199))
    with pytest.raises(DeadlineError):
        find(store, deadline=Deadline(0))


def test_a_detector_that_is_not_here_is_named_and_not_downloaded(store):
    store.add([view(0, 0, (HERE, 0.5, 'ladder', 0.5), detector='/no/such/model')])
    with pytest.raises(ModelError, match=r'/no/such/model.*not on this machine'):
        KeyframeSearch(store).search('ladder', Scope())
    store.add([view(60, 0, (HERE, 0.5, 'ladder', 0.5))])
    assert find(store).hits
    assert not find(store).is_whole


@pytest.mark.parametrize('phrase', ['', '_', 'x' * 999, 'people', 'tall woman'])
def test_what_cannot_be_searched_for_is_refused(store, phrase):
    with pytest.raises(InputError):
        find(store, phrase)


def test_a_track_looks_as_in_its_best_view():
    def tracked(score, row):
        frame = view(0, 0, (HERE, 0.5, 'car', score))
        return replace(frame, regions=(replace(frame.regions[0], object_id='7'),), embeddings=row)

    looks = appearances_of([tracked(0.2, b'\0\x7f'), tracked(0.6, b'\x7f\0'), view(0, 0)])
    assert likeness(looks['7'], appearances_of([tracked(0.1, b'\x10\0')])['7']) == pytest.approx(1)


def test_nothing_imports_torch_before_a_search():
    code = 'import sys, ego3d_ros.memory.keyframes.search; sys.exit("torch" in sys.modules)'
    assert subprocess.run([sys.executable, '-c', code], check=False).returncode == 0
