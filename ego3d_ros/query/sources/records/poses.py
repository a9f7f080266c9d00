"""Where a record puts a robot or an object at a moment, and which positions may be compared."""

import math
from collections.abc import Sequence

import numpy as np

from ego3d_ros.core.arrays import Floats, Vector, as_vector
from ego3d_ros.core.cognitive_map import CognitiveMap, MapObject
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.records import Episode, Record, Sighting, Space
from ego3d_ros.core.stamps import NS_PER_S, to_seconds
from ego3d_ros.memory.intervals import track_of
from ego3d_ros.query.directions import wrapped
from ego3d_ros.query.sources.rows import Piece, Row
from ego3d_ros.query.subjects import ROBOT

NO_FRAME = (
    'positions can be compared only within one run of one robot, unless shared_frame and map_id '
    'are set'
)


def path_at(record: Record, stamps_ns: Sequence[int]) -> Floats | None:
    """Return x, y, z and yaw of an episode's robot, or a sighting's object, at some moments."""
    path = track_of(record) if isinstance(record, Sighting) else getattr(record, 'path', ())
    if not path:
        return record.position and np.tile((*record.position, 0.0), (len(stamps_ns), 1))
    times_s, *columns, yaws = np.array(path).T
    at_s = (np.array(stamps_ns) - record.start_ns) / NS_PER_S
    return np.stack([np.interp(at_s, times_s, each) for each in (*columns, np.unwrap(yaws))], 1)


def pose_at(record: Record, stamp_ns: int) -> Pose | None:
    """Return the level pose of an episode's robot, or a sighting's object, at a moment."""
    path = path_at(record, [stamp_ns])
    return None if path is None else Pose.from_yaw(float(path[0, 3]), as_vector(path[0, :3]))


def velocity_at(record: Record, stamp_ns: int) -> Vector | None:
    """Return how fast it went over the second around a moment."""
    start_ns = max(stamp_ns - NS_PER_S // 2, record.start_ns)
    end_ns = min(start_ns + NS_PER_S, record.end_ns)
    path = path_at(record, [start_ns, end_ns])
    if path is None or end_ns <= start_ns or not isinstance(record, Episode | Sighting):
        return None
    return as_vector((path[1, :3] - path[0, :3]) / to_seconds(end_ns - start_ns))


def comparable(one: Record, other: Record) -> bool:
    """Whether two records' positions are in one frame. `NO_FRAME` says why not."""
    return one.space.matches(other.space) and bool(one.space.map_id or one.agent == other.agent)


def fixed_from(record: Record, world: CognitiveMap) -> Pose | None:
    """Return what takes a record's coordinates into a map, if anything may."""
    space, space_from_fixed = Space.of(world)
    if record.space.map_id:
        return space_from_fixed.inverse if space.matches(record.space) else None
    own = Space(world.frame_id, world.epoch)
    return Pose() if record.agent == world.agent and own.matches(record.space) else None


def by_range(rows: Sequence[Row], spot: Vector, world: CognitiveMap) -> list[Row]:
    """Sort rows by how far they are from a spot of a map. What cannot be measured comes last."""
    spots: dict[Space, Vector | None] = {}

    def range_m(row: Row) -> float:
        record = row.latest.record
        if record.space not in spots:
            way = fixed_from(record, world)
            spots[record.space] = as_vector(way.inverse.apply(spot)) if way else None
        own = spots[record.space]
        return math.dist(record.position, own) if record.position and own else math.inf

    return sorted(rows, key=range_m)


def camera_facing(episode: Episode, point: Vector, stamp_ns: int) -> tuple[float, str | None]:
    """Return the range from an episode's robot to a point, and a working camera that faced it."""
    robot = pose_at(episode, stamp_ns)
    if robot is None:
        return math.inf, None
    x, y, _ = robot.inverse.apply(point).tolist()
    facing = (
        each.camera
        for each in episode.coverage
        if each.start_ns <= stamp_ns <= each.end_ns
        and abs(wrapped(math.atan2(y, x) - each.yaw_rad)) <= each.fov_rad / 2
    )
    return math.dist(robot.position, point), next(facing, None)


def map_at(record: Record, stamp_ns: int, objects: Sequence[MapObject] = ()) -> CognitiveMap:
    """Return a map in a record's frame, from where its robot was at a moment."""
    space = record.space
    return CognitiveMap(
        stamp_ns=stamp_ns,
        frame_id=space.frame_id,
        agent=record.agent,
        epoch=space.epoch,
        ego=pose_at(record, stamp_ns) or Pose(),
        ego_velocity=velocity_at(record, stamp_ns),
        objects=tuple(objects),
        shared_frame=space.frame_id if space.map_id else '',
        map_id=space.map_id,
        shared_from_fixed=Pose() if space.map_id else None,
    )


def object_at(piece: Piece, stamp_ns: int, noun: str) -> MapObject | None:
    """Return what a record is of, as a map would have held it. Text knows only the `noun`."""
    record = piece.record
    pose = pose_at(record, stamp_ns)
    if pose is None:
        return None
    if not isinstance(record, Sighting):
        return MapObject(
            id=record.agent if noun == ROBOT else f'{record.id} {noun}',
            label=noun,
            score=1.0,
            position=pose.position,
            colour=piece.colour,
            velocity=velocity_at(record, stamp_ns),
        )
    variance = record.stddev_m and record.stddev_m**2
    return MapObject(
        id=record.object_id,
        label=record.label,
        score=record.score,
        position=pose.position,
        colour=record.colour,
        covariance=(variance, 0, 0, 0, variance, 0, 0, 0, variance) if variance else None,
        size=record.size,
        motion=record.motion,
        velocity=velocity_at(record, stamp_ns),
    )
