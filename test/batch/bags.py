"""Bags with a detector's boxes in them, which map in a second and need no network."""

import json
import subprocess
import sys
import time
from dataclasses import replace

from ego3d_ros.core.pose import BODY_FROM_OPTICAL
from ego3d_ros.core.records import Episode
from ego3d_ros.memory.site.site_map import SiteMap
from ego3d_ros.memory.store.reader import MemoryReader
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

S = 1000 * MS
LENS = (500, 500, 320, 240)
QUIET = ['-pembedding_model:=none', '-pvlm:=none']
OWN_DETECTOR = ['-pdetection_topics:=boxes', '-pdetector_model:=none', *QUIET]
ON_SITE = [*OWN_DETECTOR, '-pshared_frame:=map', '-pmap_id:=yard', '-pvocabulary:=car,truck']
# A background job ignores Ctrl-C, and its children would too.
STOPPABLE_MAP = 'env', '--default-signal=INT', sys.executable, '-m', 'ego3d_ros.cli', 'map'


def messages(start_s=0, *, seconds=6, label='car', seen_s=(0, 1e9), x_m=0.0, late_s=0):
    """A robot stands at `x_m`, 10 m from a vehicle. The recorder's clock is `late_s` ahead."""
    first_ns, late_ns = T0 + start_s * S, late_s * S
    mount = transform('base_link', 'optical', (0, 0, 1), BODY_FROM_OPTICAL.orientation)
    info, jpeg = camera_info((640, 480), LENS, LENS), encoded(picture(640, 480))
    records = [('/tf_static', first_ns, mount), ('/front/camera_info', first_ns, info)]
    for step in range(4 * seconds):
        at = first_ns + step * S // 4
        found = [detection((275, 215, 365, 290), (label, 0.9))] * (
            seen_s[0] <= step / 4 < seen_s[1]
        )
        records += [
            ('/tf', at, transform('map', 'odom', stamp_ns=at)),
            ('/tf', at, transform('odom', 'base_link', (x_m, 0, 0), stamp_ns=at)),
            ('/front/compressed', at, compressed(jpeg, stamp_ns=at, frame='optical')),
            ('/boxes', at + 10 * MS, detections(*found, stamp_ns=at)),
        ]
    return [(topic, at + late_ns, message) for topic, at, message in records]


def patrol(path, start_s=0, storage='SQLITE3', **scene):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_bag(path, messages(start_s, **scene), storage)


def map_into(memory, *arguments, status=0, **options):
    done = ego3d('map', *ON_SITE, *arguments, '--memory', memory, '--json', **options)
    assert done.returncode == status, done.stderr
    assert 'Traceback' not in done.stderr
    return json.loads(done.stdout)


def start_mapping(memory, *arguments, before=(), **options):
    command = *before, *STOPPABLE_MAP, *ON_SITE, *arguments
    pipes = {'stdout': subprocess.PIPE, 'stderr': subprocess.PIPE, 'text': True}
    return subprocess.Popen([*map(str, command), '--memory', memory, '--json'], **pipes, **options)


def ask(memory, question):
    return json.loads(ego3d('ask', question, '--memory', memory, '--json', *QUIET).stdout)


def contents(memory):
    """Return every record and site object, without the order in which they were stored."""
    with MemoryReader(memory) as reader:
        records = {each.id: replace(each, seq=0) for each in reader.records()}
        return records, SiteMap(reader).objects()


def episodes(memory):
    with MemoryReader(memory) as reader:
        return reader.records(Episode)


def eventually(find, timeout_s=120):
    """Return the first true value that a function gives."""
    end_s = time.monotonic() + timeout_s
    while not (found := find()):
        assert time.monotonic() < end_s
        time.sleep(0.02)
    return found
