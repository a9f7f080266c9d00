import csv
import io
from datetime import timezone

from hypothesis import example, given
from hypothesis import strategies as st

from ego3d_ros.memory.exchange.site_csv import objects_csv
from ego3d_ros.memory.site.entries import ObjectEntry


def table(place):
    entry = ObjectEntry(
        id='s1', label='car', colour='', position=(-3.5, 2.0, 0.5), place=place, frame='map',
        map_id='yard', run='', state='present', probability=0.9, stddev_m=0.2, size=None,
        first_seen_ns=10**18, last_seen_ns=10**18, gone_ns=None, agents=('a',),
    )  # fmt: skip
    return objects_csv([entry], timezone.utc).decode('utf-8-sig')


def test_names_and_numbers_come_back_as_they_were():
    [row] = csv.DictReader(io.StringIO(table('Küche, "Bay" 2-3'), newline=''))
    assert (row['place'], row['x_m']) == ('Küche, "Bay" 2-3', '-3.5')
    assert row['first_seen'] == '2001-09-09 01:46:40+00:00'


@given(st.text('=+-@ ;,\t\n"a1', max_size=8), st.sampled_from(',;\t'))
@example('a;=1+1', ';')
def test_no_name_becomes_a_formula_whatever_a_spreadsheet_splits_at(place, separator):
    rows = csv.reader(io.StringIO(table(place), newline=''), delimiter=separator)
    cells = {cell.strip() for row in rows for cell in row} - {'-3.5'}
    assert not [cell for cell in cells if cell.startswith(tuple('=+-@'))]
