"""Detection topics in bags of every age, and what the doctor makes of them."""

import pytest
from rosbags.rosbag1 import Writer
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.datasets.source import open_recording
from ego3d_ros.datasets.vision_types import current_detections
from ego3d_ros.doctor.parameter_file import parameter_text
from ego3d_ros.doctor.recording import examine_recording
from ego3d_ros.pipeline.parameters import load_parameters
from ego3d_ros.sensors.rig import DETECTIONS
from test.datasets.test_bag import drive
from test.datasets.writers import write_ros1
from test.sensors.ros_messages import MS, T0, detection, detections, header, write_bag

STAMPS = range(T0, T0 + 600 * MS, 100 * MS)
BOX = [10, 8, 30, 40]
COUNTS = [0, 1, 2, 0, 1, 2]


def answers():
    for at, count in zip(STAMPS, COUNTS, strict=True):
        yield (
            '/boxes',
            at + 150 * MS,
            detections(*[detection(BOX, ('2', 0.5))] * count, stamp_ns=at),
        )


def old_answers(store, id_type, more):
    """Yield the same in a layout with `id`, `center.x` and `source_img`."""
    for name, text in {
        'BoundingBox2D': 'geometry_msgs/Pose2D center\nfloat64 size_x\nfloat64 size_y',
        'ObjectHypothesisWithPose': (
            f'{id_type} id\nfloat64 score\ngeometry_msgs/PoseWithCovariance pose'
        ),
        'Detection2D': (
            'std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox\n'
            f'sensor_msgs/Image source_img\n{more}'
        ),
        'Detection2DArray': 'std_msgs/Header header\nDetection2D[] detections',
    }.items():
        store.register(get_types_from_msg(text, f'vision_msgs/msg/{name}'))

    def new(kind, *fields):
        return store.types[kind.replace('/', '/msg/')](*fields)

    def head(at):
        return new('std_msgs/Header', *[7] * (id_type == 'int64'), header(at).stamp, '')

    pose, pixels = detection(BOX, ('', 0)).results[0].pose, next(drive())[2].data
    result = new('vision_msgs/ObjectHypothesisWithPose', 2 if not more else '2', 0.5, pose)
    box = new('vision_msgs/BoundingBox2D', new('geometry_msgs/Pose2D', 20, 24, 0), 20, 32)
    for at, count in zip(STAMPS, COUNTS, strict=True):
        crop = new('sensor_msgs/Image', head(0), 0, 0, '', 0, 0, pixels[: 9 * (at > STAMPS[2])])
        found = new(
            'vision_msgs/Detection2D', head(0), [result], box, crop, *[False, ''] * bool(more)
        )
        yield at + 150 * MS, new('vision_msgs/Detection2DArray', head(at), [found] * count)


def humble(folder):
    return write_bag(folder / 'bag', [*drive(), *answers()], 'MCAP')


def compressed(folder):
    return write_bag(folder / 'bag', [*drive(), *answers()], compression='MESSAGE')


def foxy(folder):
    store = get_typestore(Stores.ROS2_FOXY)
    old = old_answers(store, 'string', 'bool is_tracking\nstring tracking_id')
    raw = [('/boxes', at, bytes(store.serialize_cdr(each, DETECTIONS))) for at, each in old]
    return write_bag(folder / 'bag', [*drive(), next(answers()), *raw[1:]])


def noetic(folder):
    store = get_typestore(Stores.ROS1_NOETIC)
    old = list(old_answers(store, 'int64', ''))
    write_ros1(folder / 'cameras.bag', drive())
    with Writer(folder / 'boxes.bag') as writer:
        connection = writer.add_connection('/boxes', DETECTIONS, typestore=store)
        for at, message in old:
            writer.write(connection, at, store.serialize_ros1(message, DETECTIONS))
    return folder


def frame_sets(bag, **values):
    settings = InputSettings.parse({'detection_topics': ['boxes']} | values)
    return list(open_recording(bag, settings=settings).frame_sets())


@pytest.mark.parametrize('write', [humble, compressed, foxy, noetic])
def test_every_layout_gives_the_same_boxes(tmp_path, write):
    sets = frame_sets(write(tmp_path), detection_classes=['coco'])
    found = [each.frames[0].reported for each in sets]
    assert [each.boxes.tolist() for each in found] == [[BOX] * count for count in COUNTS]
    assert [each.scores for each in found] == [({'car': 0.5},) * count for count in COUNTS]
    assert not any(each.notices for each in sets)


def test_a_damaged_count_in_a_ros_1_message_is_not_counted_to():
    store = get_typestore(Stores.ROS1_NOETIC)
    _, (_, message), *_ = old_answers(store, 'int64', '')
    data = bytearray(store.serialize_ros1(message, DETECTIONS))
    data[36:40] = b'\xff' * 4  # The number of its one detection's results.
    with pytest.raises(SerdeError):
        current_detections(bytes(data), is_ros1=True)


def test_a_damaged_message_is_no_empty_image(tmp_path):
    *sound, (topic, at, _) = answers()
    sets = frame_sets(write_bag(tmp_path / 'bag', [*drive(), *sound, (topic, at, b'\0\1\0\0junk')]))
    assert sets[-1].stamp_ns == STAMPS[-2]
    assert len(sets[-1].frames[0].reported.boxes) == COUNTS[-2]


@pytest.mark.parametrize(
    ('values', 'problem'),
    [
        ({'detection_topics': ['/boxs']}, 'no messages on /boxs.*it has /boxes'),
        ({'detection_topics': ['/front/image']}, f'Image, not a {DETECTIONS}'),
        ({'detection_classes': ['absent.txt']}, 'no file at absent.txt'),
        ({'detection_size': [640]}, 'a width and a height'),
        ({'detection_cameras': ['front', 'front']}, 'one entry for each of the 1 topics'),
    ],
)
def test_wrong_parameters_are_refused(tmp_path, values, problem):
    with pytest.raises(InputError, match=problem):
        frame_sets(humble(tmp_path), **values)


def test_the_doctor_finds_the_topic_checks_it_and_keeps_it_in_the_file(tmp_path):
    bag = write_bag(tmp_path / 'bag', [*drive(range(30)), *answers()])

    def examine(seconds=2, **given):
        diagnosis = examine_recording(bag, given, scene=None, seconds=seconds)
        return diagnosis, {each.code: each for each in diagnosis.findings if 'box' in each.topic}

    assert "'detection_topics'" in examine()[0].unused['/boxes']
    assert 'coco' in examine(detection_topics=['/boxes'])[1]['class_unnamed'].fix
    assert examine(5, detection_topics=['/boxs'])[1]['boxes_missing'].level == 'warn'
    given = {'detection_topics': ['/boxes'], 'detection_classes': ['coco']}
    diagnosis, found = examine(**given, detection_size=[64, 48])
    assert [each.text for each in found.values()] == ['boxes: /boxes, 6 messages, for front']
    (tmp_path / 'robot.yaml').write_text(parameter_text(diagnosis))
    assert load_parameters(tmp_path / 'robot.yaml').items() >= given.items()
