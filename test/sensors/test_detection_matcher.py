"""Detectors beside 30 Hz cameras, through the assembler. Times are milliseconds after T0."""

from itertools import pairwise

import pytest

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.pose import Pose
from test.sensors.ros_messages import MS, T0, detection, detections
from test.sensors.test_assembler import NAMES, Robot

PERIOD = 33
SHOTS = range(0, 200 * PERIOD, PERIOD)


def answer(ms, frame='front', *, stamp_ms=None, own_header=False):
    """A box whose label says which image it is of."""
    head = {'stamp_ns': T0 + (ms if stamp_ms is None else stamp_ms) * MS, 'frame': frame}
    if own_header:
        return detections(detection((9, 9, 30, 40), (f'at {ms}', 0.9), **head), stamp_ns=0)
    return detections(detection((9, 9, 30, 40), (f'at {ms}', 0.9)), **head)


def run(answers, shots=SHOTS, **values):
    """Play (arrival, topic, message) answers among the images. Note when each set came."""
    robot = Robot(**{'detection_topics': sorted({topic for _, topic, _ in answers})} | values)
    robot.delays = []
    for now, topic, message in sorted([*((ms, '', None) for ms in shots), *answers], key=_when):
        robot.add(topic, message, now) if topic else robot.shoot(now)
        robot.delays += (now - times[0] for times in robot.times()[len(robot.delays) :])
    return robot


def _when(event):
    return event[0]


def matches(robot, camera='front'):
    """The label that each image with a box got, by its time."""
    return {
        (frame.stamp_ns - T0) // MS: next(iter(frame.reported.scores[0]))
        for each in robot.sets
        for frame in each.frames
        if frame.camera == camera and frame.reported and frame.reported.scores
    }


def right(times):
    return {ms: f'at {ms}' for ms in times}


def notices(robot):
    return {notice.code: notice.text for each in robot.sets for notice in each.notices}


@pytest.mark.slow
@pytest.mark.parametrize('lag', [-20, 10, 150, 900])
@pytest.mark.parametrize('every', [1, 6, 30])
def test_every_answer_meets_its_image_however_late_or_rare(lag, every):
    looked = SHOTS[::every]
    robot = run([(ms + lag, '/boxes', answer(ms)) for ms in looked])
    assert (matches(robot), notices(robot)) == (right(looked), {})
    assert matches(robot, 'rear') == {}


def test_images_that_a_detector_skips_do_not_crowd_out_the_others_or_delay_them():
    robot = run([(ms + 50, '/boxes', answer(ms)) for ms in SHOTS[::6]])
    assert [times[0] for times in robot.times()] == list(SHOTS[::6])
    assert set(robot.delays[12:]) == {50}


def test_one_topic_serves_several_cameras_by_frame_and_others_are_passed_over():
    answers = [
        (ms + 40 + 20 * index, '/boxes', answer(ms, f'/{name}'))
        for index, name in enumerate(('front', 'rear', 'roof'))
        for ms in SHOTS[index::3]
    ]
    robot = run(answers)
    robot.poll(7000)
    assert [matches(robot, name) for name in NAMES] == [right(SHOTS[::3]), {}, right(SHOTS[1::3])]
    assert notices(robot) == {}


@pytest.mark.parametrize('frame', ['', 'made_up', 'base_link'])
@pytest.mark.parametrize(
    ('topic', 'values'), [('/yolo/rear/boxes', {}), ('/boxes', {'detection_cameras': ['rear']})]
)
def test_without_a_cameras_frame_the_topic_or_the_parameter_says_which(frame, topic, values):
    robot = run([(ms + 50, topic, answer(ms, frame)) for ms in SHOTS[::6]], **values)
    assert (matches(robot, 'rear'), matches(robot), notices(robot)) == (right(SHOTS[::6]), {}, {})


def test_a_camera_is_never_guessed():
    robot = run([(ms + 50, '/boxes', answer(ms, '')) for ms in SHOTS[::6]])
    assert not any(frame.reported for each in robot.sets for frame in each.frames)
    assert "'detection_cameras', of front, left, rear" in notices(robot)['boxes_unmatched']
    with pytest.raises(InputError, match="'detection_cameras' names 'roof'"):
        Robot(detection_topics=['/boxes'], detection_cameras=['roof'])


def test_the_only_camera_does_not_get_another_sensors_boxes():
    robot = Robot(cameras=['/front/image'], detection_topics=['/boxes'])
    robot.tf.add('base_link', 'thermal', Pose((0, 0, 1)), None)
    robot.shoot(0, ['front'])
    robot.add('/boxes', answer(0, 'thermal'), 10)
    assert "'thermal'" in robot.problems(10)['boxes_unmatched']
    robot.add('/boxes', answer(0, ''), 20)
    assert matches(robot) == right([0])


def test_headers_may_be_only_on_the_detections_and_so_missing_when_nothing_is_found():
    looked = SHOTS[::6]
    robot = run(
        [
            (ms + 100, '/boxes', detections(stamp_ns=0) if n % 2 else answer(ms, own_header=True))
            for n, ms in enumerate(looked)
        ]
    )
    assert (matches(robot), notices(robot)) == (right(looked[::2]), {})
    counts = [len(each.frames[0].reported.boxes) for each in robot.sets]
    assert (counts[:4], [times[0] for times in robot.times()]) == ([1, 0, 1, 0], list(looked))


@pytest.mark.parametrize(('offset', 'codes'), [(-2, set()), (2, set()), (20, {'boxes_misplaced'})])
def test_a_stamp_that_is_not_the_images_goes_to_the_image_before(offset, codes):
    looked = SHOTS[:-1:6]
    robot = run([(ms + 20, '/boxes', answer(ms, stamp_ms=ms + offset)) for ms in looked])
    assert (matches(robot), set(notices(robot))) == (right(looked), codes)


def test_a_slow_camera_waits_for_an_answer_that_is_stamped_when_it_is_sent():
    shots = range(0, 6000, 500)
    answers = [(ms + 200, '/boxes', answer(ms, stamp_ms=ms + 200)) for ms in shots[:-1]]
    assert matches(run(answers, shots)) == right(shots[:-1])


def test_zero_stamps_go_by_arrival():
    answers = [(ms + 5, '/boxes', answer(ms, stamp_ms=-T0 // MS)) for ms in SHOTS[::6]]
    robot = run(answers)
    assert (matches(robot), set(notices(robot))) == (right(SHOTS[::6]), {'zero_stamp'})


@pytest.mark.parametrize(('skew', 'side'), [(60_000, 'ahead of'), (-60_000, 'behind')])
def test_stamps_of_another_clock_are_refused(skew, side):
    robot = run([(ms, '/boxes', answer(ms, stamp_ms=ms + skew)) for ms in SHOTS[::6]])
    assert matches(robot) == {}
    assert f"s {side} the images'" in notices(robot)['boxes_unmatched']


def test_the_answer_for_an_image_that_was_lost_goes_to_no_other():
    kept = [ms for ms in SHOTS if ms != SHOTS[60]]
    robot = run([(ms + 50, '/boxes', answer(ms)) for ms in SHOTS[::6]], kept)
    assert (matches(robot), notices(robot)) == (right({*SHOTS[::6]} & {*kept}), {})


def test_a_dead_detector_is_named_the_map_goes_on_and_it_is_taken_back():
    looked = [ms for ms in SHOTS[::6] if not 2200 < ms < 5500]
    robot = run([(ms + 50, '/boxes', answer(ms)) for ms in looked])
    times = [each[0] for each in robot.times()]
    assert max(after - before for before, after in pairwise(times)) < 550
    assert max(robot.delays[12:]) < 400
    dead = robot.sets[times.index(SHOTS[150])]
    assert [frame.reported for frame in dead.frames] == [None] * 3
    assert [n.text for n in dead.notices] == ['/boxes has been silent for 3 s']
    assert matches(robot).items() >= right(looked[-4:]).items()
    assert 'boxes_missing' not in robot.problems(SHOTS[-1])


def test_a_shared_topic_that_drops_one_camera_names_it():
    answers = [(ms + 50, '/boxes', answer(ms)) for ms in SHOTS[::6]]
    robot = run([*answers, (50, '/boxes', answer(0, 'rear'))])
    assert notices(robot) == {'boxes_missing': '/boxes has been silent on rear for 6 s'}


def test_a_topic_that_never_speaks_is_named_and_not_waited_for():
    robot = run([], detection_topics=['/typo'])
    assert (len(robot.sets), robot.delays[-1]) == (len(SHOTS), 0)
    assert notices(robot) == {'boxes_missing': 'nothing has come on /typo'}


def test_an_answer_too_late_to_wait_for_says_so():
    robot = run([(ms + 1500, '/boxes', answer(ms)) for ms in SHOTS[::6]])
    assert '1.5 s after its image' in notices(robot)['boxes_unmatched']


def test_two_detectors_of_one_camera_are_put_together():
    answers = [(ms + lag, f'/b{lag}', answer(ms)) for lag in (20, 90) for ms in SHOTS[::6]]
    assert {len(each.frames[0].reported.boxes) for each in run(answers).sets} == {2}


def test_when_a_bag_loops_the_boxes_start_afresh_too():
    robot = Robot(detection_topics=['/boxes'])
    for now, ms in enumerate([*SHOTS[:90]] * 2):
        robot.shoot(ms, now=now * PERIOD)
        robot.add('/boxes', answer(ms), now * PERIOD + 5)
    assert [len(each.frames[0].reported.boxes) for each in robot.sets] == [1] * 180


@pytest.mark.parametrize('period', [2000, 2100, 5000])
def test_a_slow_detector_loses_nothing_and_is_not_silent_once_its_period_is_known(period):
    shots, looked = range(0, 3 * period + 100, 100), range(0, 3 * period + 1, period)
    robot = run([(ms + 40, '/boxes', answer(ms)) for ms in looked], shots)
    assert matches(robot) == right(looked)
    assert not any(each.notices for each in robot.sets if each.stamp_ns > T0 + period * MS)
    assert 'boxes_missing' in robot.problems(5 * period)
