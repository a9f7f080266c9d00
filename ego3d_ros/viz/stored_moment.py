"""Turns a memory's record into a moment, with a map rebuilt from its episode's sightings."""

import io
import math
from collections.abc import Iterable, Mapping

import numpy as np
from PIL import Image

from ego3d_ros.core.cognitive_map import CognitiveMap, MapCamera, MapObject, View
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.core.records import Episode, Keyframe, Record, Sighting, Thumbnail
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.viz.moment import VIEW_PX, CameraPicture, Moment, jpeg_of
from ego3d_ros.viz.overlays import CaptionedBox, caption_at, draw_boxes

_SEEN = (View('', (0, 0, 0, 0)),)  # A sighting keeps no box, but is not to be drawn as unseen.
_MOST_REVISITED = 100


def stored_moment(reader: MemoryReader, record: Record, width_px: int = VIEW_PX) -> Moment:
    """Return a record with the best pictures that are kept of it, and an episode with its map."""
    moment = Moment(
        agent=record.agent,
        start_ns=record.start_ns,
        end_ns=record.end_ns,
        record=record.id,
        text=record.text,
    )
    if not isinstance(record, Episode):
        return moment
    found = reader.records(
        Thumbnail,
        Sighting,
        Keyframe,
        agents=[record.agent],
        start_ns=record.start_ns,
        end_ns=record.end_ns,
    )
    details = [each for each in found if each.episode == record.id]
    sightings = {each.object_id: each for each in details if isinstance(each, Sighting)}
    pictures = {
        each.camera: CameraPicture(each.camera, each.jpeg)
        for each in details
        if isinstance(each, Thumbnail)
    }
    # A view that has not changed is not stored again.
    views = (*reader.by_id(record.revisited[-_MOST_REVISITED:]), *found)
    latest = {each.camera: each for each in views if isinstance(each, Keyframe) and each.jpeg}
    for camera, frame in latest.items():
        if picture := _picture(frame, record, sightings, width_px):
            pictures[camera] = picture
    pictures |= {camera: CameraPicture(camera) for camera in record.down}
    world = _map(record, sightings.values())
    moment = moment.with_pictures(list(pictures.values()), world)
    route = [(x, y, z) for _, x, y, z, _ in record.path]
    return moment.with_map(world, route) if route else moment


def _picture(
    frame: Keyframe, episode: Episode, sightings: Mapping[str, Sighting], width_px: int
) -> CameraPicture | None:
    try:
        stored = Image.open(io.BytesIO(frame.jpeg), formats=['JPEG']).convert('RGB')
    except (OSError, Image.DecompressionBombError):
        return None
    size = width_px, max(1, round(stored.height * width_px / stored.width))
    canvas = stored.resize(size, Image.Resampling.BICUBIC)
    tracked = sorted(
        (
            (math.dist(each.position, frame.pose.position), each)
            for each in frame.regions
            if each.object_id and each.position
        ),
        key=lambda pair: pair[0],
    )
    boxes = []
    for range_m, region in tracked:
        thing = sightings.get(region.object_id, region)
        text = caption_at(f'{thing.colour} {thing.label}'.strip(), range_m)
        boxes.append(CaptionedBox(np.multiply(region.box, size * 2).tolist(), thing.label, text))
    is_earlier = frame.start_ns < episode.start_ns
    draw_boxes(canvas, frame.camera + ', from an earlier pass' * is_earlier, boxes)
    shares = {region.object_id: region.box for _, region in tracked}
    return CameraPicture(frame.camera, jpeg_of(np.array(canvas)), shares)


def _map(episode: Episode, sightings: Iterable[Sighting]) -> CognitiveMap:
    """Return where the robot was at the episode's end, and where it last saw each object."""
    _, x, y, z, yaw_rad = episode.path[-1] if episode.path else (0.0,) * 5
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
