"""Turns a memory's records into moments, with a map rebuilt from each episode's sightings."""

from collections.abc import Iterable

import numpy as np

from ego3d_ros.core.cognitive_map import CognitiveMap, MapCamera, MapObject, View
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.core.records import Episode, Record, Sighting, Thumbnail
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.viz.report.moments import CameraPicture, Moment

_SEEN = (View('', (0, 0, 0, 0)),)  # A sighting keeps no box, but is not to be drawn as unseen.
_TOLD = (
    "SELECT seq FROM records WHERE agent = ? AND (kind IN ('episode', 'imported', 'note') OR "
    "kind = 'summary' AND end_ns <= coalesce((SELECT min(start_ns) FROM records WHERE agent = ? "
    "AND kind IN ('episode', 'imported')), end_ns)) ORDER BY start_ns"
)


def moments_of_memory(
    reader: MemoryReader, *, agents: Iterable[str], cited: Iterable[str], most: int
) -> list[Moment]:
    """Return about `most` of these agents' records, evenly spread, and those with the ids `cited`.

    Summaries stand in for the time whose detail has been pruned.
    """
    agents = list(agents)
    records = {each.id: each for each in reader.by_id(cited)}
    for agent in agents:
        seqs = [seq for (seq,) in reader.query(_TOLD, [agent, agent])]
        share = min(len(seqs), max(1, most // len(agents)))
        chosen = np.linspace(len(seqs) - 1, 0, share).round().astype(int)
        records |= {each.id: each for each in reader.by_seq(seqs[index] for index in chosen)}
    return [_moment(reader, record) for record in records.values() if record.agent in agents]


def _moment(reader: MemoryReader, record: Record) -> Moment:
    found = reader.records(
        Thumbnail, Sighting, agents=[record.agent], start_ns=record.start_ns, end_ns=record.end_ns
    )
    details = [each for each in found if each.episode == record.id]
    shots = tuple(
        CameraPicture(each.camera, each.jpeg) for each in details if isinstance(each, Thumbnail)
    )
    moment = Moment(
        agent=record.agent,
        start_ns=record.start_ns,
        end_ns=record.end_ns,
        record=record.id,
        text=record.text,
        rows=(shots,) if shots else (),
    )
    if not isinstance(record, Episode) or not record.path:
        return moment
    sightings = [each for each in details if isinstance(each, Sighting)]
    return moment.with_map(_map(record, sightings), [(x, y, z) for _, x, y, z, _ in record.path])


def _map(episode: Episode, sightings: Iterable[Sighting]) -> CognitiveMap:
    """Return where the robot was at the episode's end, and where it last saw each object."""
    _, x, y, z, yaw_rad = episode.path[-1]
    objects = {
        each.object_id: MapObject(
            id=each.object_id,
            label=each.label,
            colour=each.colour,
            score=each.score,
            position=each.position,
            motion=each.motion,
            views=_SEEN,
        )
        for each in sightings
        if each.position and each.space == episode.space
    }
    cameras = {
        each.camera: MapCamera(
            name=each.camera,
            pose=Pose.from_yaw(yaw_rad + each.yaw_rad, (x, y, z)) @ BODY_FROM_OPTICAL,
            horizontal_fov_rad=each.fov_rad,
        )
        for each in episode.coverage
    }
    return CognitiveMap(
        stamp_ns=episode.end_ns,
        frame_id=episode.space.frame_id,
        agent=episode.agent,
        ego=Pose.from_yaw(yaw_rad, (x, y, z)),
        objects=tuple(objects.values()),
        cameras=tuple(cameras.values()),
    )
