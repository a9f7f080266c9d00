import json
import os
import tracemalloc
from datetime import timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.records import Event, Imported, Summary
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.memory.exchange import export_jsonl, import_file, read_records
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.memory.store.writer import Added
from ego3d_ros.memory.summaries.consolidation import consolidate
from ego3d_ros.memory.times import format_time, parse_time
from test.memory.recording.test_recorder import GreyScene
from test.memory.samples import YARD, at, drive, line

RECORD = {
    'agent': 'a',
    'start': '2024-05-01T14:00:00Z',
    'end': '2024-05-01T14:00:30.250Z',
    'text': 'Café "open"\u2028<b>',
    'place': 'dock',
    'position': [5.0, 0.0, 0.0],
}


@pytest.fixture
def write(tmp_path):
    def write(*lines, encoding='utf-8', end='\n'):
        texts = (x if isinstance(x, str) else json.dumps(x, ensure_ascii=False) for x in lines)
        (path := tmp_path / 'in.jsonl').write_bytes(end.join(texts).encode(encoding))
        return path

    return write


def test_import_is_idempotent_and_export_gives_it_back(store, write):
    plain = {key: RECORD[key] for key in ('agent', 'start', 'end', 'text')}
    path = write(RECORD, plain, RECORD)
    assert import_file(store, path) == Added(stored=2, repeated=1)
    assert import_file(store, path) == Added(repeated=3)
    assert list(map(json.loads, export_jsonl(store))) == [RECORD, plain]
    assert len(store.records(Summary, Event)) == 2


def test_a_robots_whole_memory_round_trips(store, open_store, write):
    recorder = Recorder(store, MemorySettings(), YARD, scene=GreyScene())
    for world in drive():
        recorder.add(world)
    recorder.speech('a', 'voice', 'hello', at(70))
    recorder.note('a', 'spill', at(70))
    recorder.flush()
    store.add([line('Pruned since.', -600)])
    consolidate(store)
    store.erase("kind = 'imported'")

    exported = list(export_jsonl(store))
    copy = open_store('copy')
    import_file(copy, write(*exported))
    assert set(copy.records()) == set(store.records())
    assert list(export_jsonl(copy)) == exported
    assert import_file(store, write(*exported)).stored == 0


@pytest.mark.parametrize('encoding', ['utf-8', 'utf-8-sig', 'utf-16'])
@pytest.mark.parametrize('end', ['\r\n', '\r', '\n\n  \n'])
def test_any_encoding_and_spelling_gives_the_same_record(write, encoding, end):
    expected = list(read_records(write(RECORD)))
    loose = {key.title(): value for key, value in RECORD.items()} | {
        'Start': 1714572000,
        'End': '2024-05-01 16:00:30,25+0200',
        'Position': [5, -0.0],
        'Agent': ' a ',
    }
    assert (
        list(read_records(write('', loose, RECORD, '', encoding=encoding, end=end))) == expected * 2
    )


@pytest.mark.parametrize(
    'spelling',
    [
        '2024-05-01t14:00z',
        '2024-05-01 14:00:00 UTC',
        '2024/5/1 2:00 PM',
        '20240501T140000Z',
        'Wed, 01 May 2024 14:00:00 GMT',
        'May 1, 2024 2:00 pm',
        '1.5.2024 14:00',
        '2024-05-01T09:00:00.000-05',
        ' 1714572000.0',
        1.714572e9,
    ],
)
def test_spellings_of_a_time(spelling):
    assert parse_time(spelling, timezone.utc) == 1714572000 * 10**9


def test_only_a_time_without_an_offset_is_in_the_configured_zone():
    berlin = ZoneInfo('Europe/Berlin')
    assert parse_time('2024-05-01 16:00', berlin) == parse_time('2024-05-01 14:00Z', berlin)


@pytest.mark.parametrize('spelling', ['2024-10-27 02:30', '2024-03-31 02:30'])
def test_a_time_that_the_clocks_repeat_or_skip_needs_its_offset(spelling):
    berlin = ZoneInfo('Europe/Berlin')
    with pytest.raises(InputError, match='add its offset'):
        parse_time(spelling, berlin)
    assert parse_time(f'{spelling}+01:00', berlin) == parse_time(f'{spelling}+01', timezone.utc)


@pytest.mark.parametrize('indent', [None, 2])
def test_an_array_of_any_size_gives_what_its_lines_would(write, indent):
    records = [RECORD | {'text': f'{number} ' + 'é], {' * 2000} for number in range(300)]
    expected = list(read_records(write(*records)))
    array = json.dumps(records, indent=indent, ensure_ascii=False)
    assert list(read_records(write(array))) == expected
    assert len(expected) == 300

    broken = json.dumps([*records, {'agent': 'a'}], indent=indent)
    number = broken.count('\n', 0, broken.rindex('{')) + 1
    with pytest.raises(InputError, match=f"line {number}: key 'start' is missing"):
        list(read_records(write(broken)))


def test_without_an_end_a_record_is_of_one_moment(write):
    [record] = read_records(write({'agent': 'a', 'start': 5, 'text': 'Beep'}))
    assert (record.start_ns, record.end_ns) == (5 * 10**9,) * 2


@given(st.integers(0, 2**62))
def test_no_stamp_changes_on_the_way_out_and_in(stamp_ns):
    assert parse_time(format_time(stamp_ns), timezone.utc) == stamp_ns


@pytest.mark.parametrize(
    ('bad', 'reason'),
    [
        ('{"agent": "a"', 'not one JSON object'),
        ('[' * 100_000, 'not one JSON object'),
        ('[1]', 'not a JSON object'),
        ('{"text": "a", "text": "b"}', "'text' is given twice"),
        (json.dumps(RECORD | {'text': '\ud800'}), 'not valid Unicode'),
        (RECORD | {'text': 'x' * 2**22}, 'limit of 1 MiB'),
        ('[', 'no closing'),
        (RECORD | {'agent': None}, "'agent' is missing"),
        (RECORD | {'text': ' '}, "'text' is empty"),
        (RECORD | {'text': ['x']}, "'text' must be text"),
        (RECORD | {'text': 'x' * 20_001}, 'limit of 20,000'),
        (RECORD | {'start': '01/05/2024 10:00'}, "'start': .* year first"),
        (RECORD | {'start': '20240501'}, 'a date or epoch seconds'),
        (RECORD | {'start': '2024-02-30T10:00'}, 'not a time'),
        (RECORD | {'start': 1714572000000}, 'smaller unit'),
        (RECORD | {'start': float('nan')}, "'start'"),
        (RECORD | {'end': 5}, 'ends before'),
        (RECORD | {'position': [1, float('inf')]}, "'position'"),
        ({key.replace('place', 'palce'): RECORD[key] for key in RECORD}, "did you mean 'place'"),
        (RECORD | {'kind': 'sighting', 'id': 'x'}, 'object_id'),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_line_is_named_and_nothing_is_stored(store, write, bad, reason):
    with pytest.raises(InputError, match=f'line 3: .*{reason}'):
        import_file(store, write(RECORD, '', bad))
    assert not store.records()


def test_text_that_looks_the_same_is_the_same_record(store, write):
    composed = RECORD | {'text': 'Caf\xe9 open', 'place': 'caf\xe9'}
    copied = RECORD | {'text': 'Cafe\u0301\xa0open', 'place': 'cafe\u0301'}
    assert import_file(store, write(composed, copied)) == Added(stored=1, repeated=1)


def test_another_encoding_is_not_guessed(write):
    with pytest.raises(InputError, match='line 3: not UTF-8'):
        list(read_records(write('', '', RECORD | {'text': 'Café'}, encoding='cp1252')))


def test_a_position_is_comparable_only_with_a_frame_and_a_site(store, write, caplog):
    placed = RECORD | {'frame_id': 'map', 'map_id': 'north'}
    import_file(store, write(RECORD | {'camera': 3}, placed))
    assert [r.space.matches(r.space) for r in store.records(Imported)] == [False, True]
    assert json.loads(list(export_jsonl(store))[1]) == placed
    assert 'ignored: camera' in caplog.text


def test_an_import_past_a_limit_is_refused_without_being_read(store, write, tmp_path):
    path = write('agent,start,text', '').rename(tmp_path / 'in.csv')
    for size, reason in ((2**33 + 1, '8 GiB'), (2**32, '1 MiB')):
        os.truncate(path, size)  # Sparse: one endless line of zeros.
        tracemalloc.start()
        with pytest.raises(InputError, match=reason):
            import_file(store, path)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak_bytes < 20e6
    with pytest.raises(InputError, match='200 keys'):
        import_file(store, write(RECORD | {str(number): 0 for number in range(200)}))
    assert not store.records()


@pytest.mark.files_only
def test_ten_times_the_records_is_ten_times_the_work(open_store, write):
    def steps(count):
        """Count SQLite's instructions, which unlike time do not depend on the machine."""
        store, ticks = open_store(str(count)), []
        store.engine._connection.set_progress_handler(lambda: ticks.append(1), 100)
        lines = [
            {'agent': 'ab'[i % 2], 'start': 300 * i, 'end': 300 * i + 30, 'text': f'Crate {i}.'}
            for i in range(count)
        ]
        import_file(store, write({**lines[0], 'end': 10**8}, *lines))
        assert len(list(export_jsonl(store))) == count + 1
        return len(ticks)

    assert steps(1500) < 12 * steps(150)
