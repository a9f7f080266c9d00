"""The site map's topics, on a robot that is given the maps of patrols, and at its base."""

import time

import pytest
from visualization_msgs.msg import Marker, MarkerArray

from ego3d_ros import msg, srv
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.basic import time_from_msg, time_to_msg
from ego3d_ros.ros.conversions.maps import map_to_msg
from ego3d_ros.ros.conversions.markers import site_markers_of
from ego3d_ros.ros.conversions.scene import keyframe_request_from_msg, keyframe_to_msg
from test.memory.site.test_monitor import monitored
from test.patrols import HOUR_S, MORNING, NOON, PlainScene, patrol, record, shows_truck

FIRST_S = (time.time() // HOUR_S - 6) * HOUR_S
AFTER_NOON = {'barrier': 'present', 'bench': 'present', 'car': 'present', 'truck': 'gone'}


class Perception:
    """A stand-in that publishes a patrol's maps, and serves their pictures."""

    def __init__(self, ros):
        self._ros, self._sent = ros, {}
        topic = names.within('robot_a', names.MAP_TOPIC)
        self._publisher = ros.node.create_publisher(msg.CognitiveMap, topic, names.MAP_QOS)
        service = names.within('robot_a', names.GET_KEYFRAMES)
        ros.node.create_service(srv.GetKeyframes, service, self._show)

    def drive(self, things, start_s):
        """The first map of another run follows, which ends the episode."""
        self._ros.wait(self._publisher.get_subscription_count)
        for built in (*patrol(things, start_s), next(patrol(things, start_s + 21))):
            self._sent[built.stamp_ns] = built
            self._publisher.publish(map_to_msg(built))
            time.sleep(0.15)

    def _show(self, request, response):
        wanted = [keyframe_request_from_msg(each) for each in request.wanted]
        frames = PlainScene().keyframes(self._sent[time_from_msg(request.map.stamp)], wanted, None)
        return srv.GetKeyframes.Response(keyframes=[keyframe_to_msg(each) for each in frames])


class Viewer:
    """Subscribes now, and so gets what is latched and what follows."""

    def __init__(self, ros, node):
        self.maps = ros.collect(msg.SiteMap, f'/{node}/ego3d/site_map', names.MAP_QOS)
        self.markers = ros.collect(MarkerArray, f'/{node}/ego3d/site_markers', names.MAP_QOS)
        self.changes = ros.collect(msg.Change, f'/{node}/ego3d/changes', names.ALERTS_QOS)

    @property
    def states(self):
        return {each.label: each.state for each in self.maps[-1].objects} if self.maps else None

    @property
    def told(self):
        return sorted((each.kind, each.object.label) for each in self.changes)

    def texts(self, group):
        drawn = self.markers[-1].markers if self.markers else ()
        return {each.text for each in drawn if each.ns == group and each.text}


def test_a_robot_and_its_base_announce_each_change_once_and_forget_it(ros, site):
    nodes = {'robot_a': site.start('robot_a', allow_forget=True)}
    perception, robot, base = Perception(ros), Viewer(ros, 'robot_a'), Viewer(ros, 'fleet')
    perception.drive(MORNING, FIRST_S)
    ros.wait(lambda: robot.states == dict.fromkeys(('truck', 'car', 'bench'), 'present'))
    perception.drive(NOON, FIRST_S + HOUR_S)
    ros.wait(lambda: robot.states == AFTER_NOON)
    nodes['fleet'] = site.start('fleet', allow_forget=True)  # It has all that to catch up on.

    for viewer in (robot, base):
        ros.wait(lambda v=viewer: v.states == AFTER_NOON and v.texts('gone'))
        ros.wait(lambda v=viewer: len(v.changes) >= 2)
        assert viewer.texts('labels') == {'blue car', 'green bench', 'orange barrier'}
        assert viewer.texts('gone') == {'gone: red truck'}
        gone = next(each for each in viewer.changes if each.kind == 'gone')
        assert (gone.object.frame_id, gone.object.map_id, gone.agent) == ('map', 'yard', 'robot_a')
        assert (gone.object.position.x, gone.object.position.y) == pytest.approx((10, -8), abs=0.1)
        assert gone.earliest.sec < FIRST_S + 30 < FIRST_S + HOUR_S <= gone.latest.sec
        assert shows_truck(bytes(gone.before_jpeg))
        assert not shows_truck(bytes(gone.after_jpeg))
    late = Viewer(ros, 'fleet')
    ros.wait(lambda: len(late.changes) == 2)

    start, end = (time_to_msg(int(FIRST_S + each) * NS_PER_S) for each in (-60, 600))
    assert ros.call(srv.Forget, '/fleet/ego3d/forget', start=start, end=end).status == 'ok'
    for viewer in (robot, base):
        ros.wait(lambda v=viewer: v.states and 'truck' not in v.states and not v.texts('gone'))
        assert viewer.told == [('appeared', 'barrier'), ('gone', 'truck')]
    afterwards = [Viewer(ros, name) for name in nodes]
    ros.wait(lambda: all(each.states and each.markers for each in afterwards))
    time.sleep(2)
    assert [each.told for each in afterwards] == [[], []]
    assert all('truck' not in each.states for each in afterwards)


def test_a_restart_announces_only_what_follows_it(ros, site, tmp_path):
    record(site.path('robot_a'), patrol(MORNING, FIRST_S), patrol(NOON, FIRST_S + HOUR_S))
    places = tmp_path / 'places.yaml'
    places.write_text('places: {yard: [[0, -20], [30, -20], [30, 20], [0, 20]]}')
    node = site.start('robot_a', places_file=places)
    perception, robot = Perception(ros), Viewer(ros, 'robot_a')
    ros.wait(lambda: robot.states == AFTER_NOON)
    perception.drive({k: v for k, v in NOON.items() if k != 'blue car'}, FIRST_S + 2 * HOUR_S)
    ros.wait(lambda: robot.states['car'] == 'gone' and robot.changes)
    assert robot.told == [('gone', 'car')]
    ros.wait(lambda: robot.texts('places') == {'yard'})
    assert [(each.name, len(each.outline)) for each in robot.maps[-1].places] == [('yard', 4)]
    assert node.stop() == 0
    assert [each.name for each in tmp_path.glob('robot_a.db-wal')] == []


def test_markers_are_of_one_site_and_names_stay_short_text(tmp_path):
    things = {f'red {"<b>" * 40}\x1b{n}': (n % 20, 3 + n // 20 * 4) for n in range(40)}
    patrols = patrol(things, FIRST_S), patrol(MORNING, FIRST_S + HOUR_S, map_id='depot')
    with monitored(record(tmp_path / 'memory.db', *patrols)) as monitor:
        clear, *drawn = site_markers_of(monitor.overview).markers
    assert clear.action == Marker.DELETEALL
    texts = [each.text for each in drawn if each.ns == 'labels']
    assert len(texts) == sum(each.map_id == 'yard' for each in monitor.overview.objects) > 3
    assert all(
        text.startswith('red <b>') and text.isprintable() and len(text) < 50 for text in texts
    )
