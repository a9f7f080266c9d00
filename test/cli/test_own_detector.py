"""A bag with the boxes of a detector of the user's, through the commands, with no network."""

import json

import pytest
import yaml

from ego3d_ros.core.pose import BODY_FROM_OPTICAL
from test.cli.command import ego3d
from test.sensors.ros_messages import (
    MS,
    T0,
    camera_info,
    compressed,
    detection,
    detections,
    encoded,
    picture,
    transform,
    write_bag,
)

pytestmark = pytest.mark.slow

RANGE_M = 8.0
LENS = (500, 500, 320, 240)
PARAMETERS = {
    'detection_topics': ['detections_output'],
    'detection_classes': ['coco'],
    'detection_size': [320, 320],
    'detector_model': 'none',
    'embedding_model': 'none',
    'vlm': 'none',
}


def person_box():
    """Someone 1.7 m tall, dead ahead of a camera 1 m up, in the network's padded 320 x 320."""
    per_m = LENS[0] / RANGE_M / 2
    return 160 - 0.25 * per_m, 160 - 0.7 * per_m, 160 + 0.25 * per_m, 160 + per_m


def yolo_bag(path, *, seconds=3, dies_after_s=99, finds=True):
    """A 30 Hz camera, and a detector that answers for every sixth image, 120 ms later."""
    mount = transform('base_link', 'optical', (0, 0, 1), BODY_FROM_OPTICAL.orientation)
    info, jpeg = camera_info((640, 480), LENS, LENS), encoded(picture(640, 480))
    records = [('/tf_static', T0, mount), ('/front/camera_info', T0, info)]
    for step in range(30 * seconds):
        at = T0 + step * 1000 * MS // 30
        records.append(('/tf', at, transform('odom', 'base_link', stamp_ns=at)))
        records.append(('/front/compressed', at, compressed(jpeg, stamp_ns=at, frame='optical')))
        if step % 6 == 0 and step < 30 * dies_after_s:
            found = [detection(person_box(), ('0', 0.9))] * finds
            records.append(('/detections_output', at + 120 * MS, detections(*found, stamp_ns=at)))
    return write_bag(path, sorted(records, key=lambda record: record[1]))


def params_file(folder):
    (folder / 'robot.yaml').write_text(yaml.safe_dump({'/**': {'ros__parameters': PARAMETERS}}))
    return folder / 'robot.yaml'


def run(folder, *arguments):
    """Return a command's JSON, having seen that it did without torch."""
    given = *arguments, '--params-file', params_file(folder), '--json'
    done = ego3d(*given, flags=['-X', 'importtime'])
    imported = {line.rpartition('|')[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout, done.stderr[-2000:]
    assert 'numpy' in imported
    assert not imported & {'torch', 'transformers'}
    return json.loads(done.stdout)


def test_the_boxes_are_ranged_tracked_and_remembered(tmp_path):
    bag, memory, maps = yolo_bag(tmp_path / 'bag'), tmp_path / 'm.db', tmp_path / 'maps.jsonl'
    answer = run(tmp_path, 'ask', 'How far is the person?', '--source', bag)
    assert (answer['status'], answer['value']) == ('ok', pytest.approx(RANGE_M, rel=0.1))

    run(tmp_path, 'map', bag, '--memory', memory, '--jsonl', maps)
    lines = list(map(json.loads, maps.read_text().splitlines()))
    assert len(lines) == 15
    assert len({(item['id'], item['label']) for each in lines for item in each['objects']}) == 1
    answer = run(tmp_path, 'ask', 'When did you last see a person?', '--memory', memory)
    assert (answer['status'], answer['method']) == ('ok', 'memory')


def test_a_detector_that_finds_nothing_means_no_and_a_dead_one_does_not(tmp_path):
    def ask(name, *options, **faults):
        bag = yolo_bag(tmp_path / name, seconds=5, finds=False, **faults)
        return run(tmp_path, 'ask', 'Is there a person?', '--source', bag, *options)

    assert ask('never found one')['status'] == 'no_data'
    empty = ask('empty', '-p', 'extra_vocabulary:=person')
    assert (empty['status'], empty['value']) == ('ok', 0)
    dead = ask('dead', '-p', 'vocabulary:=person', dies_after_s=1)
    assert dead['status'] == 'no_data'
    assert '/detections_output has been silent' in json.dumps(dead)
