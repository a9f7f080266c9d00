"""A detector of the user's beside the drivers, over DDS, with no model in the way."""

import pytest
from std_msgs.msg import String
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from ego3d_ros import msg
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.basic import header_to_msg, time_to_msg
from ego3d_ros.ros.subscribers.sensor_input import SensorInput
from test.datasets.test_bag_detections import BOX, COUNTS, foxy, humble, noetic
from test.ros.cameras import Cameras
from test.ros.test_replay import finished
from test.ros.test_sensor_input import Listener, complete


def boxes_message(stamp_ns, box, class_id='0', frame=''):
    """As Isaac ROS's YOLOv8 fills it in: a number for the class, and no frame."""
    header, result = header_to_msg(frame, stamp_ns), ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = class_id, 0.9
    found = Detection2D(header=header, results=[result])
    left, top, right, bottom = map(float, box)
    found.bbox.center.position.x = (left + right) / 2
    found.bbox.center.position.y = (top + bottom) / 2
    found.bbox.size_x, found.bbox.size_y = right - left, bottom - top
    return Detection2DArray(header=header, detections=[found])


def test_a_detector_that_starts_late_and_dies_is_named_and_used_meanwhile(ros):
    cameras = Cameras(ros, '/robot')
    listener = Listener(ros, '/robot', detection_topics=['back/boxes'], detection_classes=['coco'])
    listener.stream_until(cameras.tick, lambda each: complete(each) and each.notices)
    assert listener.problems()['boxes_missing'] == 'nothing has come on /robot/back/boxes'

    detector = cameras.node.create_publisher(Detection2DArray, 'back/boxes', 10)
    seen = listener.stream_until(
        lambda: detector.publish(boxes_message(cameras.tick(), BOX)),
        lambda each: complete(each) and any(frame.reported for frame in each.frames),
    )
    reported = {frame.camera: frame.reported for frame in seen.frames}
    assert reported['front'] is None
    assert (reported['back'].boxes.tolist(), reported['back'].scores) == ([BOX], ({'person': 0.9},))

    cameras.node.destroy_publisher(detector)
    blind = listener.stream_until(cameras.tick, lambda each: 'silent' in str(each.notices))
    assert not any(frame.reported for frame in blind.frames)
    assert '/robot/back/boxes' in listener.problems()['boxes_missing']


def test_a_topic_of_another_type_is_named_with_its_type(ros):
    Cameras(ros).node.create_publisher(String, 'boxes', 10)
    listener = Listener(ros, detection_topics=['boxes'])
    ros.wait(lambda: '/boxes is a std_msgs/msg/String' in listener.problems().get('rig', ''))


def test_perception_refuses_to_start_without_its_file_of_names(ros):
    node = ros.start('perception', detection_topics=['boxes'], detection_classes=['absent.txt'])
    assert node.wait() == 2
    assert 'there is no file at absent.txt' in node.log


def test_perception_says_that_vision_msgs_is_not_installed(ros):
    code = (
        "import sys; sys.modules['vision_msgs'] = None\n"
        'from ego3d_ros.ros.nodes.perception import main; main()'
    )
    node = ros.run('python3', '-c', code, '--ros-args', '-p', 'detection_topics:=[boxes]')
    assert node.wait() == 2
    assert "'detection_topics' needs vision_msgs" in node.log


@pytest.mark.parametrize('write', [humble, foxy, noetic])
def test_a_bags_boxes_are_replayed_in_lockstep_in_todays_layout(ros, tmp_path, write):
    sets, maps = [], ros.node.create_publisher(msg.CognitiveMap, names.MAP_TOPIC, names.MAP_QOS)

    def perceive(frame_set):
        sets.append(frame_set)
        maps.publish(msg.CognitiveMap(observed=time_to_msg(frame_set.stamp_ns)))

    inputs = {'detection_topics': ['boxes'], 'detection_classes': ['coco']}
    patient = InputSettings(set_deadline_s=60, tf_wait_s=60, sensor_timeout_s=60, **inputs)
    ros.on_executor(lambda: SensorInput(ros.node, patient, 'auto', perceive))
    (tmp_path / 'run').mkdir()
    bag = write(tmp_path / 'run')
    replay = ros.start('replay', source=bag, lockstep=True, lockstep_timeout_s=20, **inputs)
    ros.wait(lambda: finished(ros) and len(sets) == len(COUNTS))
    assert 'No map came' not in replay.log
    assert [each.frames[0].reported.boxes.tolist() for each in sets] == [[BOX] * n for n in COUNTS]
