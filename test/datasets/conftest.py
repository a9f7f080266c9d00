import json

import numpy as np
import pytest

from test.sensors.ros_messages import T0, encoded, picture


@pytest.fixture
def dataroot(tmp_path):
    """A made-up root in the full data set's layout: two scenes, with sweeps and radar.

    Each scene has three keyframes, four sweeps between them, and one walker at 2 m/s.
    """
    root = tmp_path / 'data root'
    sensors = {'CAM_A': 'camera', 'CAM_B': 'camera', 'LIDAR_TOP': 'lidar', 'RADAR_A': 'radar'}
    tables = {
        name: [] for name in ('scene', 'sample', 'sample_data', 'ego_pose', 'sample_annotation')
    }
    tables['category'] = [{'token': 'c', 'name': 'human.pedestrian.police_officer'}]
    tables['instance'] = [{'token': 'walker', 'category_token': 'c'}]
    tables['sensor'] = [{'token': c, 'channel': c, 'modality': m} for c, m in sensors.items()]
    tables['calibrated_sensor'] = [
        {
            'token': channel,
            'sensor_token': channel,
            'translation': [1, index, 1.5],
            'rotation': [0.5, -0.5, 0.5, -0.5],
            'camera_intrinsic': [[50, 0, 32], [0, 51, 24], [0, 0, 1]] if kind == 'camera' else [],
        }
        for index, (channel, kind) in enumerate(sensors.items())
    ]
    for number, scene in enumerate(('one', 'two')):
        tables['scene'].append({'token': scene, 'name': scene, 'description': 'with {a} "brace"]'})
        for tick in range(11):
            at_us, key = T0 // 1000 + number * 10**8 + tick * 10**5, tick % 5 == 0
            sample = f'{scene}{-(-tick // 5)}'
            if key:
                tables['sample'].append({'token': sample, 'timestamp': at_us, 'scene_token': scene})
                tables['sample_annotation'].append(_annotation(scene, tick // 5))
            for lead_us, channel in zip((30_000, 10_000, 0, 5), sensors, strict=True):
                name = f'{"samples" if key else "sweeps"}/{channel}/{scene}{tick}'
                _add_file(root, tables, name, channel, sample, at_us - lead_us, tick)
    (root / 'v1.0-trainval').mkdir()
    for name, rows in tables.items():
        (root / 'v1.0-trainval' / f'{name}.json').write_text(json.dumps(rows[::-1], indent=0))
    return root


def _annotation(scene, index):
    return {
        'token': f'{scene}{index}',
        'sample_token': f'{scene}{index}',
        'instance_token': 'walker',
        'visibility_token': str(index + 1),
        'translation': [10, index, 1],
        'size': [0.6, 0.8, 1.7],
        'rotation': [0, 0, 0, 1],
        'prev': f'{scene}{index - 1}' if index else '',
        'next': f'{scene}{index + 1}' if index < 2 else '',
    }


def _add_file(root, tables, name, channel, sample, at_us, tick):
    is_camera = channel.startswith('CAM')
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    points = np.full((4, 5), tick + 1, '<f4')
    path.write_bytes(encoded(picture() + np.uint8(tick)) if is_camera else points.tobytes())
    position = [at_us % 10**8 / 1e5, 0, 0]
    tables['ego_pose'].append({'token': name, 'translation': position, 'rotation': [1, 0, 0, 0]})
    tables['sample_data'].append(
        {
            'sample_token': sample,
            'ego_pose_token': name,
            'calibrated_sensor_token': channel,
            'timestamp': at_us,
            'is_key_frame': name.startswith('samples'),
            'width': 64 * is_camera,
            'height': 48 * is_camera,
            'filename': name,
        }
    )
