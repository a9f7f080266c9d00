"""The `perception` node, with the real detector."""

import time
from contextlib import suppress
from dataclasses import replace

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter, parameter_value_to_python
from visualization_msgs.msg import MarkerArray

from ego3d_ros import msg, srv
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import StoreError, UnavailableError
from ego3d_ros.core.records import Keyframe
from ego3d_ros.core.scene import Mentions, ViewRequest
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.ros import names
from ego3d_ros.ros.clients.scene import RemoteScene
from ego3d_ros.ros.conversions.maps import map_from_msg
from test.ros.cameras import Cameras

pytestmark = pytest.mark.model


def change(ros, *labels):
    for label in labels:
        transition = Transition(label=label)
        assert ros.call(ChangeState, '/perception/change_state', 300, transition=transition).success


def locate(ros, phrase):
    return ros.call(srv.Locate, names.LOCATE, phrase=phrase, timeout=100.0)


def test_the_lifecycle_repeats_and_parameters_change_while_it_runs(ros):
    cameras = Cameras(ros)
    maps = ros.collect(msg.CognitiveMap, names.MAP_TOPIC, names.MAP_QOS)
    node = ros.start('perception', profile='cpu', tiling=False, shared_frame='map', map_id='depot')

    def next_map(localise=False):
        cameras.wait_for_subscribers()
        count, since_ns = len(maps), cameras.now_ns()

        def arrived():
            if localise:  # A localiser's transform lags behind the images.
                cameras.odometry(cameras.now_ns() - 10**9, 7.0, 'map', 'odom')
            cameras.tick()
            time.sleep(0.1)
            return [m for m in map(map_from_msg, maps[count:]) if m.stamp_ns > since_ns]

        return ros.wait(arrived, 300)[-1]

    def subscribed():
        return any(publisher.get_subscription_count() for publisher in cameras.images.values())

    assert locate(ros, 'car').status == 'no_data'
    change(ros, 'configure')
    assert not subscribed()
    change(ros, 'activate')
    first = next_map()
    assert first.shared_from_fixed is None
    assert 'not_localised' in [notice.code for notice in first.warnings]

    change(ros, 'deactivate')
    ros.wait(lambda: not subscribed())
    assert 'not active' in locate(ros, 'car').text
    vocabulary = Parameter('vocabulary', value=['forklift']).to_parameter_msg()
    assert (
        ros.call(SetParameters, '/perception/set_parameters', parameters=[vocabulary])
        .results[0]
        .successful
    )
    change(ros, 'activate')
    second = next_map(localise=True)
    assert (second.epoch, second.vocabulary) == (first.epoch, ('forklift',))
    assert (second.map_id, second.shared_from_fixed.position) == ('depot', (7.0, 0.0, 0.0))

    change(ros, 'deactivate', 'cleanup', 'configure', 'activate')
    assert next_map().epoch != first.epoch
    change(ros, 'shutdown')
    assert node.running


@pytest.mark.parametrize(('given', 'held'), [('-0.3', -0.3), ('0', 0.0), ('auto', 'auto')])
def test_the_ground_is_a_number_or_auto_and_is_read_at_the_start(ros, given, held):
    ros.start('perception', '', ['-p', f'ground_z_m:={given}'])
    (value,) = ros.call(GetParameters, '/perception/get_parameters', names=['ground_z_m']).values
    assert parameter_value_to_python(value) == held

    def set_to(value):
        parameters = [Parameter('ground_z_m', value=value).to_parameter_msg()]
        return ros.call(SetParameters, '/perception/set_parameters', parameters=parameters).results

    assert set_to(held)[0].successful
    assert 'only read when the node starts' in set_to(-1)[0].reason


def test_a_model_that_cannot_load_is_diagnosed(ros):
    node = ros.start('perception', autostart=True, profile='cpu', detector_model='/absent')
    ros.wait(lambda: 'perception cannot start' in node.log)
    ros.wait(lambda: '/absent' in str(ros.diagnostics().get('perception: state')))
    assert ros.call(GetState, '/perception/get_state').current_state.label == 'unconfigured'
    assert '/absent' in locate(ros, 'car').text


def test_it_serves_phrases_views_frames_and_markers(ros, shared_data):
    common = {'use_sim_time': True, 'cameras': ['CAM_FRONT/image_raw/compressed']}
    scene = RemoteScene(ros.node)
    markers = ros.collect(MarkerArray, names.MARKERS_TOPIC)
    ros.start('perception', autostart=True, profile='cpu', use_lidar=True, **common)
    ros.start(
        'replay',
        source=shared_data / 'nuscenes',
        scene='scene-0003',
        use_lidar=True,
        lockstep=True,
        **common,
    )
    pinned = ros.wait(scene.latest_map, 300)
    assert any('lidar' in thing.cues for thing in pinned.objects)
    boxes = [marker for marker in ros.wait(lambda: markers)[0].markers if marker.ns == 'objects']
    assert len(boxes) == len(pinned.objects)

    cars = locate(ros, 'car')
    assert (cars.status, cars.header.frame_id) == ('ok', 'map')
    assert cars.objects[0].id in {thing.id for thing in pinned.objects}
    assert locate(ros, 'giraffe').status == 'not_found'
    assert locate(ros, '').status == locate(ros, 'car ' * 100_000).status == 'invalid'

    deadline = Deadline(100)
    assert scene.locate(pinned, 'automobile', deadline).hits
    named = scene.locate_as_published(pinned, Mentions('Where is the car?', ('car',)), deadline)
    assert {hit.object.label for hit in named.hits} == {'car'}
    (picture,) = scene.views(pinned, [ViewRequest('CAM_FRONT', '1', (0, 0, 400, 300))], deadline)
    assert picture.jpeg.startswith(b'\xff\xd8')
    camera_at = pinned.cameras[0].pose.position
    assert scene.frame_pose(pinned, '/CAM_FRONT').position == pytest.approx(camera_at, abs=1e-3)
    assert scene.frame_pose(pinned, 'gripper') is None
    with pytest.raises(UnavailableError, match='no longer kept'):
        scene.locate(replace(pinned, epoch='gone'), 'car', deadline)


def test_a_memory_node_keeps_keyframes_of_its_images(ros, shared_data, tmp_path):
    common = {'use_sim_time': True, 'cameras': ['CAM_FRONT/image_raw/compressed']}
    ros.start('memory', memory_file=tmp_path / 'a.db', use_sim_time=True)
    ros.start('perception', autostart=True, profile='cpu', vocabulary=['person'], **common)
    ros.start(
        'replay', source=shared_data / 'nuscenes', scene='scene-0916', lockstep=True, **common
    )

    def stored():
        with suppress(StoreError), MemoryReader(tmp_path / 'a.db') as reader:
            return reader.records(Keyframe)

    frame = ros.wait(stored, 300)[0]
    assert frame.jpeg.startswith(b'\xff\xd8')
    assert frame.regions
    assert (frame.detector, frame.dimensions) == ('google/owlvit-base-patch32', 512)
