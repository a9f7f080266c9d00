"""Markers, detections and pictures, as a viewer gets them."""

import io
import math
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from ament_index_python import get_package_share_directory
from PIL.Image import open as open_image
from rclpy.qos import DurabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from ego3d_ros.core.answer import Answer, Evidence, Question
from ego3d_ros.core.cognitive_map import MapCamera
from ego3d_ros.core.pose import Pose, StampedPose
from ego3d_ros.pipeline.reasoner import MapScene, build_reasoner
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.basic import pose_from_msg
from ego3d_ros.ros.conversions.markers import answer_markers_of, markers_of
from ego3d_ros.ros.publishers.answer_markers import AnswerMarkers
from ego3d_ros.ros.publishers.displays import Displays
from test.perception.world import World, frame_set, thing


@pytest.fixture(scope='module')
def street():
    """A parked car ahead, and a person who walks left to right behind."""
    world = World()
    for step in range(10):
        built = world.see(100 + step / 4, [thing('car', 15, 0), thing('person', -8, 2 - step / 2)])
    return built


@pytest.fixture
def displays(ros):
    shown = Displays(ros.node)
    yield shown
    shown.close()


def group(array, name):
    return [marker for marker in array.markers if marker.ns == name]


def test_each_object_has_a_box_a_label_and_its_doubt_and_what_moves_an_arrow(street):
    array = markers_of(street)
    assert array.markers[0].action == Marker.DELETEALL
    assert max(Counter((marker.ns, marker.id) for marker in array.markers).values()) == 1
    assert [len(group(array, name)) for name in ('objects', 'labels', 'uncertainty')] == [2] * 3
    person_m, car_m = (math.hypot(*item.position) for item in street.objects)
    assert [marker.text for marker in group(array, 'labels')] == [
        f'person in grey {person_m:.1f} m',
        f'grey car {car_m:.0f} m',
    ]
    ((start, end),) = [marker.points for marker in group(array, 'velocity')]
    assert (end.x - start.x, end.y - start.y) == pytest.approx((0, -2), abs=0.5)


def test_a_camera_that_is_down_is_named_in_text_that_rviz_can_draw(street):
    down = replace(street.cameras[0], name='arrière', state='missing')
    array = markers_of(replace(street, cameras=(down, MapCamera(name='never seen'))))
    assert [marker.text for marker in group(array, 'cameras')] == ['', 'arriere is down']


def test_the_last_answer_cages_its_evidence_for_a_viewer_that_comes_later(ros, street):
    answer = build_reasoner({}, scene=MapScene(street)).ask(Question(text='How far is the car?'))
    AnswerMarkers(ros.node).show(answer, street, 0, own=True)
    arrays = ros.collect(MarkerArray, names.ANSWER_MARKERS_TOPIC, names.MAP_QOS)
    (cage,) = group(ros.wait(lambda: arrays)[0], 'evidence')
    assert cage.header.frame_id == 'odom'
    assert sum(point.x for point in cage.points) / len(cage.points) == pytest.approx(15, abs=1)
    assert answer.text.split()[:4] == group(arrays[0], 'text')[0].text.split()[:4]


def test_at_the_base_an_episode_is_flagged_and_an_answer_with_no_place_only_clears():
    where = StampedPose('map', 1, Pose((3.0, 4.0, 0.0)))
    seen = Evidence(kind='episode', id='e', agent='b', time_ns=1, text='A truck.', pose=where)
    answer = Answer(status='ok', text='By the gate.', evidence=(seen, replace(seen, pose=None)))
    texts = [marker.text for marker in answer_markers_of(answer, None).markers if marker.text]
    assert texts == ['b: A truck.', 'By the gate.']
    (clear,) = answer_markers_of(Answer(status='not_found', text='No.'), None).markers
    assert clear.action == Marker.DELETEALL


def test_detections_carry_the_maps_ids_and_covariances(ros, displays, street):
    displays.objects.show(street)
    arrays = ros.collect(Detection3DArray, names.DETECTIONS_TOPIC)
    detections = {each.id: each for each in ros.wait(lambda: arrays)[0].detections}
    for item in street.objects:
        (result,) = detections[item.id].results
        centre = pose_from_msg(detections[item.id].bbox.center)
        assert (result.hypothesis.class_id, centre.position) == (item.label, item.position)
        assert list(result.pose.covariance[6:9]) == list(item.covariance[3:6])
        assert centre.yaw_rad == pytest.approx(-math.pi / 2 * (item.label == 'person'), abs=0.3)


def test_a_picture_is_drawn_only_for_a_subscriber_even_a_late_one(ros, displays, street):
    decoded = Counter()

    def counted(frame, name):
        return replace(frame, camera=name, decode=lambda: decoded.update([name]) or frame.decode())

    front, back = frame_set(100, cameras=['front', 'back']).frames
    frames = counted(front, 'front'), counted(back, '2/rear-cam')
    displays.show_pictures((frame_set(100, frames=frames), street))
    above = ros.collect(Image, names.BIRDS_EYE_TOPIC)
    image = ros.wait(lambda: above)[0]
    assert (image.encoding, len(image.data)) == ('rgb8', image.height * image.step)
    assert not decoded

    jpegs = ros.collect(CompressedImage, 'ego3d/annotated/camera_2_rear_cam/image/compressed')
    assert open_image(io.BytesIO(ros.wait(lambda: jpegs)[0].data)).size == (800, 450)
    assert (decoded, len(above)) == ({'2/rear-cam': 1}, 1)


def test_every_display_in_the_rviz_configuration_has_a_publisher_that_suits_it(
    ros, displays, street
):
    config = Path(get_package_share_directory('ego3d_ros'), 'config', 'ego3d.rviz')
    shown = yaml.safe_load(config.read_text())['Visualization Manager']['Displays']
    AnswerMarkers(ros.node)
    ros.start('memory', vlm='none', embedding_model='none')
    displays.objects.show(street)
    displays.show_pictures((frame_set(100), street))
    topics = {d['Topic']['Value']: d for d in shown if 'Topic' in d}
    assert len(topics) == 5
    for topic, display in topics.items():
        (publisher,) = ros.wait(lambda t=topic: ros.node.get_publishers_info_by_topic(t))
        assert publisher.topic_type.split('/')[-1] == display['Class'].split('/')[-1]
        latched = publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
        assert latched == (display['Topic']['Durability Policy'] == 'Transient Local')
