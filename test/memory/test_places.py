import pytest

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.records import Space
from ego3d_ros.memory.places import Places, load_places

SITE = Space('map', 'run', 'north')


def load(tmp_path, text):
    (path := tmp_path / 'places.yaml').write_bytes(text.encode())
    return load_places(path)


def test_the_smallest_place_around_a_point_names_it(tmp_path):
    places = load(
        tmp_path,
        '\ufeffframe: /map\r\nmap_id: north\r\n\r\nplaces:\r\n'
        '  yard: [[0, 0], [1e2, 0], [100, 100], [50, 10], [0, 100]]\r\n'
        '  7: [[1.0, 1], [3, 1], [3, 3], [1, 3], [1, 1]]\r\n',
    )
    assert [places.at(point, SITE) for point in [(2, 2), (90, 5), (50, 50)]] == ['7', 'yard', '']
    assert places.at((2, 2), Space('map', 'run', 'south')) == ''
    assert places.at((2, 2), Space('odom', 'run')) == ''
    assert "the robot is in 'odom'" in places.mismatch(Space('odom', 'run'))
    assert not places.mismatch(SITE)


def test_centimetres_count_in_a_utm_frame():
    x, y = 500_000, 9_000_000
    places = Places({'pad': [(x, y), (x + 1.2, y), (x + 1.2, y + 1.2), (x, y + 1.2)]})
    assert [places.at((x + 1, y + up), SITE) for up in (1.19, 1.21)] == ['pad', '']


def box(x, y, length, width):
    return [(x, y), (x + length, y), (x + length, y + width), (x, y + width)]


@pytest.mark.parametrize('origin', [(0, 0), (500_000, 9_000_000)])
@pytest.mark.parametrize(
    ('corners', 'inside'),
    [
        (box(1, 1, 2, 2), True),
        (box(0, 0, 2, 2), True),
        (box(-0.3, 1, 2, 2), True),
        (box(-0.5, 1, 2, 2), False),
        (box(-0.9, 0, 15, 15), True),
        (box(-1.5, 0, 15, 15), False),
        (box(0, -0.5, 20, 0.5), False),  # A narrow path alongside.
        (box(22, 30, 4, 4), False),  # In the notch.
        (box(10, 30, 30, 4), False),  # Across it, with every corner inside.
    ],
)
def test_a_place_is_inside_another_if_it_hardly_sticks_out(corners, inside, origin):
    hall = [(0, 0), (50, 0), (50, 50), (30, 50), (30, 20), (20, 20), (20, 50), (0, 50)]
    outlines = {'hall': hall, 'spot': corners}
    places = Places(
        {name: [(x + origin[0], y + origin[1]) for x, y in each] for name, each in outlines.items()}
    )
    assert (places.within('spot'), places.within('hall')) == (('hall',) * inside, ())


def test_what_is_inside_an_inner_place_is_inside_the_outer():
    places = Places(
        {'site': box(0, 0, 90, 90), 'bay': box(-0.9, 0, 20, 20), 'plug': box(-0.9, 1, 1, 1)}
    )
    assert places.within('plug') == ('bay', 'site')


def test_two_names_for_one_outline_do_not_hold_each_other():
    places = Places({'dock': box(0, 0, 5, 5), 'bay': box(0, 0, 5, 5)})
    assert places.at((1, 1), SITE) == 'bay'
    assert (places.within('bay'), places.within('dock')) == (('dock',), ())


def test_more_places_than_a_record_holds_are_named_and_not_listed(caplog):
    places = Places({f'{number:0256}': box(3 * number, 0, 2, 2) for number in range(1000)})
    assert (places.entries, int(places.at((31, 1), SITE))) == (None, 10)
    assert 'Too many places' in caplog.text


@pytest.mark.parametrize(
    ('text', 'reason'),
    [
        ('', "key 'places'"),
        ('palces: {}', "unknown key 'palces'"),
        ('places: {dock: [[0, 0], [1, 1]]}', "'dock' needs at least three"),
        ('places: {dock: [[0, 0], [1, 1], [2, 2]]}', "'dock' has no area"),
        ('places: {dock: [[0, 0], [1, 5, 1], [2, 2]]}', "'dock': corner 2"),
        ('places: {dock: [[0, 0], [1, .nan], [2, 2]]}', "'dock': corner 2"),
        ('places: {dock: here}', "'dock': needs"),
        ('places: {no: []}', 'in quotes'),
        ('places:\n  dock: []\n  dock: []', 'line 3'),
    ],
)
def test_a_mistake_is_named(tmp_path, text, reason):
    with pytest.raises(InputError, match=reason):
        load(tmp_path, text)
