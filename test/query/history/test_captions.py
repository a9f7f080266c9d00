"""What a VLM made up in a caption never comes back as a computed answer."""

import pytest

from ego3d_ros.core.records import Episode, Summary
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from test.query.history.logs import ask, stamp_ns

CAPTIONS = ('A zebra stands in the hall.', 'A plumber repaired the big copper boiler.')


@pytest.fixture(scope='module')
def memory(new_memory):
    with MemoryStore(file := new_memory()) as store:
        for hour, caption in enumerate(CAPTIONS, 10):
            start_ns = stamp_ns(f'02 {hour}:00')
            episode = Episode(
                id=str(hour), agent='robot_a', start_ns=start_ns, end_ns=start_ns + 30 * 10**9,
                text=f'Stood still. {caption}', caption=caption,
            )  # fmt: skip
            store.add([episode])
        consolidate(store)
    return file


@pytest.mark.parametrize(
    'question',
    ['Did anyone see a zebra?', 'How many times did robot_a see a zebra?',
     'Where was the zebra last seen?', 'Did anyone repair the boiler?',
     'When was the big copper boiler repaired?',
     'Which came first: A) a zebra stands in the hall, B) a plumber repaired the copper boiler?'],
)  # fmt: skip
def test_a_caption_makes_no_fact(memory, question):
    assert ask(memory, question).status != 'ok'


def test_neither_an_account_nor_a_summary_repeats_one(memory):
    assert 'zebra' not in ask(memory, 'What did robot_a do today?').text
    with MemoryStore(memory) as store:
        summaries = store.records(Summary)
    assert summaries
    assert not any('zebra' in summary.text for summary in summaries)
