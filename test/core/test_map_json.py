import json
from dataclasses import MISSING, fields, replace

import pytest

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.answer_json import answer_to_json
from ego3d_ros.core.cognitive_map import FreeSpace, View
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.map_json import map_from_json, map_to_line, read_last_map
from ego3d_ros.core.notice import Notice
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.text_map import text_map
from test.query.maps import STAMP_NS, camera, moved, rig, thing, world

LEAST = {
    'stamp': 5,
    'frame_id': 'map',
    'agent': 'ego',
    'ego': {'position': [0, 0, 0], 'orientation': [0, 0, 0, 1]},
    'objects': [{'id': '17', 'label': 'car', 'score': 0.8, 'position': [12, -3, 1], 'views': []}],
}
LINE = json.dumps(LEAST)
MAP_KEYS = """stamp frame_id agent ego objects base_frame epoch observed ego_velocity cameras
    vocabulary footprint free_space shared_frame map_id shared_from_fixed warnings"""
OBJECT_KEYS = """id label score position views colour covariance size velocity velocity_stddev
    motion first_seen last_seen cues clearance_m"""
CAMERA_KEYS = 'name state frame_id pose horizontal_fov_rad vertical_fov_rad width height'


def test_every_field_survives_a_round_trip():
    item = thing(
        '1', 'red car', 1.5, 2.25, views=(View('a', (1, 2, 3, 4), predicted=True),),
        covariance=(1.0,) * 9, size=(4, 2, 1), velocity=(1, 0, 0), velocity_stddev=0.0,
        motion='moving', first_seen_ns=0, last_seen_ns=STAMP_NS + 123_456_000, cues=('size',),
        clearance_m=0.0,
    )  # fmt: skip
    eye = replace(
        camera('a', 30, state='skipped'), frame_id='f', vertical_fov_rad=1.0, width=4, height=3
    )
    full = world(
        item, base_frame='base', epoch='e', ego_velocity=(1, 2, 3), cameras=(eye,),
        vocabulary=('car',), footprint=((0, 1), (1, 0), (0, -1)), shared_frame='site', map_id='m',
        free_space=FreeSpace((1.0,), (True,)), shared_from_fixed=Pose.from_yaw(1.0),
        warnings=(Notice('from_the_future', 'b'),), observed_ns=STAMP_NS - 10**9,
    )  # fmt: skip
    for value in (full, item, eye):
        unset = [f.name for f in fields(value) if f.default == getattr(value, f.name, MISSING)]
        assert not unset
    document = json.loads(map_to_line(full))
    assert map_from_json(document) == full
    # The keys come from the fields' names, and are released.
    for part, keys in (
        (document, MAP_KEYS),
        (document['objects'][0], OBJECT_KEYS),
        (document['cameras'][0], CAMERA_KEYS),
    ):
        assert part.keys() >= set(keys.split())


@pytest.mark.parametrize(
    'content',
    [
        f'not read\n{LINE}'.encode(),
        f'\ufeff{LINE}\r\n\r\n  \r\n'.encode(),
        f'{LINE}\n'.encode('utf-16'),
        LINE.replace('5', '"1970-01-01 01:00:05+01:00"').encode(),
        LINE.replace('5', '"5.0"').replace('"17"', '17').replace('car', ' Car').encode(),
        json.dumps({**LEAST, 'cameras': None, 'from_the_future': 1}).encode(),
    ],
)
def test_other_spellings_give_the_same_map(tmp_path, content):
    (tmp_path / 'a map').write_bytes(content)
    assert read_last_map(tmp_path / 'a map') == map_from_json(LEAST)


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        ('', 'holds no map'),
        (f'{LINE}\n\n{LINE[:40]}', 'line 3: not one map'),
        ('[1]', 'line 1: a map is a JSON object'),
        (LINE.replace('[12, -3, 1]', '[12, NaN, 1]'), r"key 'objects\[0\].position\[1\]'"),
        (LINE.replace('[0, 0, 0, 1]', '[0, 0, 0, 0]'), "key 'ego': .* quaternion"),
        (LINE.replace('"label": "car", ', ''), r"'objects\[0\].label' is missing"),
        (LINE.replace('"views"', '"colur"'), "did you mean 'colour'"),
        (LINE.replace('5', '"03/04/2026"'), "key 'stamp'"),
        (LINE.replace('5', '1700000000000'), "key 'stamp'"),
        (json.dumps({**LEAST, 'objects': LEAST['objects'] * 2}), "the id '17'"),
    ],
)
def test_errors_name_the_line_and_the_key(tmp_path, text, message):
    (tmp_path / 'map').write_text(text)
    with pytest.raises(InputError, match=message):
        read_last_map(tmp_path / 'map')


def test_a_label_has_one_spelling_of_its_accents():
    composed, loose = (json.loads(LINE.replace('car', word)) for word in ('caf\xe9', 'cafe\u0301'))
    assert map_from_json(composed) == map_from_json(loose)


def test_the_text_map_is_in_the_base_frame_nearest_first():
    built = world(
        thing('1', 'red bus', 20, 1), thing('2', '? person', 3, 4, views=()), cameras=rig(['BACK'])
    )
    assert text_map(moved(built, Pose.from_yaw(1.0, (50, 60, 0)))).splitlines()[1:] == [
        'Camera CAM_BACK is down: what lies there is unknown.',
        'person, not in view, at (3.0, 4.0, 0.0), 5.0 m away',
        'red bus, in CAM_FRONT, at (20.0, 1.0, 0.0), 20.0 m away',
    ]


def test_what_an_answer_lacks_is_null():
    document = answer_to_json(Answer(status='not_found', text='No.', value=float('nan')))
    assert [key for key, value in document.items() if value is None] == [
        'value', 'stddev', 'choice', 'pose', 'time',
    ]  # fmt: skip
