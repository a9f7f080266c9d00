import threading
import time
from contextlib import closing

import numpy as np
import pytest

from ego3d_ros.core.recall import Scope, Span
from ego3d_ros.core.records import Imported, Tombstone
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.memory.indexer import Indexer
from ego3d_ros.memory.search.embedding import embed_all, unembedded
from ego3d_ros.memory.search.recall import StoredRecall
from ego3d_ros.memory.store.tombstones import forget
from ego3d_ros.memory.store.writer import MemoryStore

HOUR_NS = 3600 * 10**9
MODEL = HistorySettings().embedding_model
TEXTS = (
    'A forklift lifts a pallet.',
    'The red door is behind a white wall.',
    'Red paint was spilt on the floor of the room with the door.',
    'A dog is sleeping on the sofa.',
    'Someone repairs the café roof.',
)


def entry(hour, text, agent='a', place=''):
    start_ns = round(hour * HOUR_NS)
    times = {'start_ns': start_ns, 'end_ns': start_ns + 30 * 10**9}
    return Imported(id=f'{agent}{hour}', agent=agent, place=place, text=text, **times)


@pytest.fixture
def store(tmp_path):
    with MemoryStore(tmp_path / 'memory.db') as store:
        store.add(entry(hour, text) for hour, text in enumerate(TEXTS, 1))
        yield store


def opened(store, model='none'):
    return closing(StoredRecall(store.location, HistorySettings(embedding_model=model)))


def ranked(recall, text, scope=None):
    timeline = recall.timeline()
    (found,) = recall.relevance(timeline, [text], 'topic')
    score = found.score * timeline.within(scope or Scope())
    rows = [row for row in np.argsort(-score, kind='stable') if score[row] > 0]
    return [record.text for record in recall.fetch(timeline, rows)]


def test_words_match_in_any_inflection_and_best_when_together(store):
    with opened(store) as recall:
        assert ranked(recall, 'lifting pallets') == [TEXTS[0]]
        assert ranked(recall, 'CAFE') == [TEXTS[4]]
        assert ranked(recall, 'red door') == [TEXTS[1], TEXTS[2]]
        assert ranked(recall, 'the of a') == []


def test_filters_by_agent_time_and_place(store):
    store.add([entry(9, 'Another door.', 'b', 'yard')])
    with opened(store) as recall:
        assert ranked(recall, 'door', Scope(agents=('b',))) == ['Another door.']
        assert ranked(recall, 'door', Scope(places=('yard',))) == ['Another door.']
        assert ranked(recall, 'door', Scope(span=Span(3 * HOUR_NS, 4 * HOUR_NS))) == [TEXTS[2]]


def test_a_record_gains_from_the_records_around_it(store):
    store.add([entry(20, 'A box fell.'), entry(30, 'A box fell!'), entry(30.01, 'The alarm.', 'b')])
    with opened(store) as recall:
        found = ranked(recall, 'box alarm')
        assert found.index('A box fell!') < found.index('A box fell.')


@pytest.mark.parametrize('added', [3, 1200])
def test_an_open_index_scores_as_a_fresh_one_after_inserts_and_erasure(store, added):
    with opened(store) as recall:
        ranked(recall, 'red door forklift')
        store.add(entry(10 + n, f'red door {"door " * (n % 3)}{n}') for n in range(added))
        forget(store, [Tombstone('', HOUR_NS, 2 * HOUR_NS)])
        with opened(store) as fresh:
            kept, new = (
                each.relevance(each.timeline(), ['red door forklift'], 'event')[0].score
                for each in (recall, fresh)
            )
        assert len(kept) == len(TEXTS) - 1 + added
        np.testing.assert_allclose(kept, new)
        assert ranked(recall, 'forklift') == []


def test_searches_run_while_another_thread_writes(store):
    writer = threading.Thread(target=lambda: [store.add([entry(n, 'door')]) for n in range(9, 40)])
    with opened(store) as recall:
        writer.start()
        counts = [len(ranked(recall, 'door')) for _ in range(30)]
        writer.join()
        assert counts == sorted(counts)
        assert len(ranked(recall, 'door')) == 33


def test_without_its_model_it_searches_by_words_and_says_so(store, tmp_path):
    with opened(store, str(tmp_path / 'no-model')) as recall:
        assert ranked(recall, 'forklift') == [TEXTS[0]]
        assert [each.code for each in recall.index_notices(recall.timeline())] == [
            'embedder_unavailable'
        ]


def test_a_large_backlog_is_reported_and_not_waited_for(store, tmp_path):
    store.add(entry(10 + n, 'filler ' * 100) for n in range(60))
    with opened(store, str(tmp_path / 'never-loaded')) as recall:
        assert ranked(recall, 'forklift') == [TEXTS[0]]
        (notice,) = recall.index_notices(recall.timeline())
    assert notice.code == 'index_behind'
    assert notice.text.startswith('65 of 65')


@pytest.mark.model
@pytest.mark.parametrize('stored', [False, True])
def test_meaning_finds_what_shares_no_word(store, stored):
    if stored:
        assert embed_all(store, MODEL, lambda items, *_: items) == len(TEXTS)
        assert embed_all(store, MODEL, lambda items, *_: items) == 0
    with opened(store, MODEL) as recall:
        assert ranked(recall, 'puppy napping')[0] == TEXTS[3]
        store.add([entry(9, 'Water is leaking from a pipe.')])
        assert ranked(recall, 'plumbing fault')[0] == 'Water is leaking from a pipe.'
        assert not recall.index_notices(recall.timeline())


def wait_until(condition):
    end_s = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < end_s
        time.sleep(0.05)


@pytest.mark.model
def test_the_background_thread_fills_the_cache(store):
    with closing(Indexer(store, MODEL)) as embedder:
        embedder.start()
        wait_until(lambda: not unembedded(store, MODEL))
    assert store.query('SELECT count(*) FROM embeddings') == [(len(TEXTS),)]


def test_the_background_thread_names_a_missing_model(store, tmp_path):
    with closing(Indexer(store, str(tmp_path / 'no-model'))) as embedder:
        embedder.start()
        wait_until(lambda: embedder.problem)
    assert 'no-model' in embedder.problem
