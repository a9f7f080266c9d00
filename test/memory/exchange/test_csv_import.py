"""Tables as spreadsheets save them."""

import csv
import io
import json

import pytest

from ego3d_ros.core.errors import InputError
from ego3d_ros.memory.exchange import read_records
from ego3d_ros.memory.times import format_time

TEXT = 'Tür "B"; open,\nagain'
TABLE = [
    ['Agent', ' START', 'End', 'Text', 'Frame ID', 'x', 'y', ''],
    ['a', '2024-05-01 14:00', '2024-05-01 14:01', TEXT, 'map', '4,5', '-1', ''],
    [''] * 8,
    [],
    ['007', '1714572000', '', 'NA'],
]
SAME = [
    {'agent': 'a', 'start': 1714572000, 'end': 1714572060, 'text': TEXT, 'frame_id': 'map',
     'position': [4.5, -1]},
    {'agent': '007', 'start': 1714572000, 'text': 'NA'},
]  # fmt: skip


@pytest.fixture
def read(tmp_path):
    def read(text, encoding='utf-8'):
        (tmp_path / 'table').write_bytes(text.encode(encoding))
        return list(read_records(tmp_path / 'table'))

    return read


@pytest.mark.parametrize('separator', ',;\t|: ~')
@pytest.mark.parametrize(
    ('encoding', 'title'),
    [
        ('utf-8', ''),
        ('utf-8-sig', '[Draft] "Agent log, start of May\r\n\r\n'),
        ('utf-16', 'sep=;\n'),
    ],
)
def test_a_table_gives_what_its_json_would(read, separator, encoding, title):
    table = io.StringIO()
    csv.writer(table, delimiter=separator).writerows(TABLE * 2)
    assert read(title + table.getvalue(), encoding) == read(json.dumps(SAME * 2))
    assert [record.text for record in read(table.getvalue())] == [TEXT, 'NA'] * 2


@pytest.mark.parametrize(
    'dates',
    [
        ('3/4/2026 9:30', '3/14/2026 9:30'),
        ('3/4/26 9:30 AM', '3/14/26 9:30 AM'),
        ('04/03/2026 09:30', '14/03/2026 09:30'),
        ('14-03-2026 09:30', '04-03-2026 09:30'),
        ('04.03.2026 09:30', '14.03.2026 09:30'),
    ],
)
def test_one_date_of_a_table_shows_the_order_of_all(read, dates):
    records = read('agent,start,text\n' + ''.join(f'a,{date},x\n' for date in dates))
    assert sorted(format_time(record.start_ns) for record in records) == [
        '2026-03-04T09:30:00Z',
        '2026-03-14T09:30:00Z',
    ]


@pytest.mark.parametrize('x', ['-1203,5', '-1.203,5', '-1,203.5', '-1\xa0203,5', '\u22121203.5'])
def test_spellings_of_a_number(read, x):
    assert read(f'agent;start;text;x;y\na;0;x;{x};1.250')[0].position == (-1203.5, 1.25, 0)


@pytest.mark.parametrize('cell', ['[4.5, 1, 0]', '4.5 1', '(4,5; 1)'])
def test_a_position_in_one_cell(read, cell):
    assert read(f'agent,start,text,position\na,0,x,"{cell}"')[0].position == (4.5, 1, 0)


@pytest.mark.parametrize(
    ('row', 'reason'),
    [
        ('a,3/4/2026 9:30,x', 'ambiguous'),
        ('a,14/03/26 9:30,x', 'ambiguous'),
        ('a,46085.396,x', 'day number'),
        ('a,1.77E+09,x', 'rounded'),
        ('a,0,x,"1,250",2', '1.250 or 1250'),
        ('a,0,x,#REF!,2', '#REF!'),
        ('a,0,x,1,', "'position'"),
        ('a,0,x,1,2,3', 'more cells than the header'),
        ('a,0,crates 4,5,6,', 'more cells than the header'),
        ('a,0,"never closed\na,1,x', 'quotes'),
        ('Total,,2', "'start' is missing"),
    ],
)
def test_a_doubtful_row_is_named_by_its_line(read, row, reason):
    with pytest.raises(InputError, match=f'line 5: .*{reason}'):
        read(f'Log\nagent,start,text,x,y\na,0,"two\nlines"\n{row}\n')


@pytest.mark.parametrize(
    ('text', 'reason'),
    [
        ('Log\nagent;when;text\na;0;x', 'line 2: .* no column is named start$'),
        ('agent,start,text,Text\na,0,x,y', "line 1: column 'text' is given twice"),
        ('agent,start,text\na,13/1/2026,x\na,1/13/2026,x', 'line 3: .* day first'),
    ],
)
def test_a_wrong_table_is_refused(read, text, reason):
    with pytest.raises(InputError, match=reason):
        read(text)
