"""The cognitive map, the site map and an answer as markers, for RViz and Foxglove."""

import textwrap
import unicodedata
from collections import Counter

import numpy as np
from numpy.typing import ArrayLike
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from ego3d_ros.core.answer import Answer, Evidence
from ego3d_ros.core.arrays import Floats, Vector, as_vector
from ego3d_ros.core.cognitive_map import CognitiveMap, MapObject
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.terminal import printable
from ego3d_ros.core.text_labels import ALARM, FAINT, HIGHLIGHT, PAPER, Colour
from ego3d_ros.memory.site.entries import ObjectEntry
from ego3d_ros.memory.site.monitor import SiteOverview
from ego3d_ros.ros.conversions.basic import (
    header_to_msg,
    point_to_msg,
    pose_to_msg,
    vector_to_msg,
)
from ego3d_ros.viz import shapes
from ego3d_ros.viz.overlays import caption, label_colour

_REACH_IN_LETTERS = 50
_NO_MAP_LETTER_M = 0.6
_SECTOR_LETTERS = 4
_ANSWER_COLUMNS = 48
_ANSWER_LINES = 4
_MOST_NAMED = 300
"""RViz slows down with each marker, so the site objects beyond these share one, as dots."""
_LETTERS_A_THING = 5
_SITE_LETTER_M = 0.1, 0.6
_USUAL_SIZE_M = 0.5, 0.5, 0.5
_BOX_EDGES = [0, 1, 1, 2, 2, 3, 3, 0, 4, 5, 5, 6, 6, 7, 7, 4, 0, 4, 1, 5, 2, 6, 3, 7]


def markers_of(cognitive_map: CognitiveMap) -> MarkerArray:
    """Return the robot, its cameras, and each object's box, label, uncertainty and velocity."""
    pen = _Pen(cognitive_map.frame_id, cognitive_map.stamp_ns, _letter_m(cognitive_map))
    _draw_robot(pen, cognitive_map)
    for thing in cognitive_map.objects:
        _draw_object(pen, thing, caption(cognitive_map, thing))
    return MarkerArray(markers=pen.markers)


def answer_markers_of(answer: Answer, cognitive_map: CognitiveMap | None) -> MarkerArray:
    """Return an answer's evidence, candidates, pose and text. They replace the last answer's.

    Args:
        answer: What has no pose in it is left out.
        cognitive_map: The newest map, which knows how large the objects are; `None` at the base.
    """
    pen = _Pen('', 0, _letter_m(cognitive_map) if cognitive_map else _NO_MAP_LETTER_M)
    objects = {thing.id: thing for thing in cognitive_map.objects} if cognitive_map else {}
    for item in answer.evidence:
        _draw_evidence(pen, 'evidence', item, objects.get(item.id), HIGHLIGHT)
    for item in answer.candidates:
        _draw_evidence(pen, 'candidates', item, objects.get(item.id), PAPER)
    if answer.pose:
        pen.header = header_to_msg(answer.pose.frame_id, answer.pose.stamp_ns)
        tip = answer.pose.pose.apply((3 * pen.letter_m, 0, 0))
        pen.arrow('pose', answer.pose.pose.position, tip, HIGHLIGHT)
    places = (answer.pose, *(item.pose for item in (*answer.evidence, *answer.candidates)))
    if cognitive_map:
        pen.header, anchor = header_to_msg(cognitive_map.base_frame, 0), Pose()
    elif place := next(filter(None, places), None):
        pen.header, anchor = header_to_msg(place.frame_id, place.stamp_ns), place.pose
    else:
        return MarkerArray(markers=pen.markers)
    lines = textwrap.wrap(answer.text, _ANSWER_COLUMNS, max_lines=_ANSWER_LINES, placeholder='...')
    pen.text('text', _raised(anchor.position, 10 * pen.letter_m), '\n'.join(lines), HIGHLIGHT)
    return MarkerArray(markers=pen.markers)


def site_markers_of(overview: SiteOverview) -> MarkerArray:
    """Return one site's places and objects. What has gone leaves only a cross on the ground."""
    things = [each for each in overview.objects if each.site == overview.here]
    things.sort(key=lambda each: -(each.gone_ns or each.last_seen_ns))
    named, others = things[:_MOST_NAMED], things[_MOST_NAMED:]
    letters_m = [max(each.size) / _LETTERS_A_THING for each in named if each.size]
    letter_m = float(np.clip(np.mean(letters_m or _NO_MAP_LETTER_M), *_SITE_LETTER_M))
    pen = _Pen(overview.here[0] if overview.here else '', 0, letter_m)
    for place in overview.places_here:
        corners = np.array([(x, y, 0.0) for x, y in place.outline])
        pen.line('places', np.vstack([corners, corners[0]]), PAPER, 0.6)
        pen.text('places', as_vector(corners.mean(axis=0)), _short(place.place), PAPER)
    for thing in named:
        _draw_site_object(pen, thing)
    if spots := [each.position for each in others if each.state == 'present']:
        pen.dots('objects', np.array(spots), FAINT)
    return MarkerArray(markers=pen.markers)


def _letter_m(cognitive_map: CognitiveMap) -> float:
    """Return the height of text, which every stroke follows, to suit a room as well as a street."""
    return shapes.reach_m(cognitive_map) / _REACH_IN_LETTERS


class _Pen:
    """Collects markers under `header`, after one that clears those that were sent before."""

    def __init__(self, frame_id: str, stamp_ns: int, letter_m: float) -> None:
        self.header = header_to_msg(frame_id, stamp_ns)
        self.letter_m = letter_m
        self.markers = [Marker(header=self.header, action=Marker.DELETEALL)]
        self._counts: Counter[str] = Counter()

    def box(self, group: str, pose: Pose, size: Vector, colour: Colour, alpha: float) -> None:
        self._add(group, Marker.CUBE, size, colour, alpha, pose=pose_to_msg(pose))

    def post(self, group: str, centre: Vector, size: Vector, colour: Colour, alpha: float) -> None:
        self._add(group, Marker.CYLINDER, size, colour, alpha, pose=pose_to_msg(Pose(centre)))

    def dots(self, group: str, points: Floats, colour: Colour) -> None:
        self._add(group, Marker.POINTS, (self.letter_m, self.letter_m, 0), colour, 1.0, points)

    def line(self, group: str, points: Floats, colour: Colour, alpha: float = 1.0) -> None:
        self._add(group, Marker.LINE_STRIP, (self.letter_m / 10, 0, 0), colour, alpha, points)

    def strokes(self, group: str, ends: Floats, colour: Colour) -> None:
        self._add(group, Marker.LINE_LIST, (self.letter_m / 5, 0, 0), colour, 1.0, ends)

    def arrow(self, group: str, start: ArrayLike, end: ArrayLike, colour: Colour) -> None:
        scale = self.letter_m / 4, self.letter_m * 0.7, 0.0
        self._add(group, Marker.ARROW, scale, colour, 1.0, np.array([start, end]))

    def text(self, group: str, position: Vector, text: str, colour: Colour) -> None:
        # RViz's font has little but ASCII, and its spaces are a metre wide unless x says otherwise.
        plain = unicodedata.normalize('NFKD', text.replace('±', '+/-').replace('°', ' deg'))
        plain = plain.encode('ascii', 'ignore').decode().strip() or '?'
        scale = self.letter_m / 2, 0.0, self.letter_m
        pose = pose_to_msg(Pose(position))
        self._add(group, Marker.TEXT_VIEW_FACING, scale, colour, 1.0, pose=pose, text=plain)

    def _add(
        self,
        group: str,
        kind: int,
        scale: Vector,
        colour: Colour,
        alpha: float,
        points: Floats | None = None,
        **fields: object,
    ) -> None:
        red, green, blue = (part / 255 for part in colour)
        marker = Marker(
            header=self.header,
            ns=group,
            id=self._counts[group],
            type=kind,
            scale=vector_to_msg(scale),
            color=ColorRGBA(r=red, g=green, b=blue, a=alpha),
            points=[] if points is None else [point_to_msg(each) for each in points.tolist()],
            # The viewer then uses its newest transform: a slow map can be older than all of TF.
            frame_locked=True,
            **fields,
        )
        self._counts[group] += 1
        self.markers.append(marker)


def _draw_robot(pen: _Pen, cognitive_map: CognitiveMap) -> None:
    ego, footprint = cognitive_map.ego, cognitive_map.footprint
    pen.arrow('robot', ego.position, ego.apply((3 * pen.letter_m, 0, 0)), PAPER)
    if footprint:
        pen.line('robot', ego.apply([(x, y, 0) for x, y in (*footprint, footprint[0])]), PAPER)
    for camera in cognitive_map.cameras:
        if (sector := shapes.sector(camera, _SECTOR_LETTERS * pen.letter_m)) is not None:
            down = camera.state == 'missing'
            closed = np.vstack([sector, sector[0]])
            pen.line('cameras', closed, ALARM if down else FAINT, 1.0 if down else 0.4)
            if down:
                middle = _raised(as_vector(sector[len(sector) // 2]), pen.letter_m)
                pen.text('cameras', middle, f'{camera.name} is down', ALARM)


def _draw_object(pen: _Pen, thing: MapObject, label: str) -> None:
    colour, (pose, size) = label_colour(thing.label), shapes.box_of(thing)
    pen.box('objects', pose, size, colour, 0.75 if thing.views else 0.25)
    pen.text('labels', _raised(thing.position, size[2] / 2 + pen.letter_m), label, colour)
    if (ellipse := shapes.uncertainty(thing)) is not None:
        pen.line('uncertainty', ellipse - (0, 0, size[2] / 2), colour, 0.6)
    if velocity := shapes.travel(thing):
        front = pose.apply((size[0] / 2, 0, 0))
        pen.arrow('velocity', front, front + velocity, colour)


def _draw_site_object(pen: _Pen, thing: ObjectEntry) -> None:
    """It has no heading, so it is round."""
    length, width, height = (max(each, pen.letter_m) for each in thing.size or _USUAL_SIZE_M)
    across, name = min(length, width), _short(f'{thing.colour} {thing.label}')
    if thing.state == 'gone':
        ground = _raised(thing.position, -height / 2)
        cross = np.array([(-1, -1, 0), (1, 1, 0), (-1, 1, 0), (1, -1, 0)]) * across / 2
        pen.strokes('gone', ground + cross, ALARM)
        pen.text('gone', _raised(ground, pen.letter_m), f'gone: {name}', ALARM)
        return
    colour = label_colour(thing.label)
    pen.post('objects', thing.position, (across, across, height), colour, 0.4 * thing.probability)
    pen.text('labels', _raised(thing.position, height / 2 + pen.letter_m), name, colour)


def _short(name: str) -> str:
    return ' '.join(printable(name).split())[:_ANSWER_COLUMNS]


def _draw_evidence(
    pen: _Pen, group: str, item: Evidence, thing: MapObject | None, colour: Colour
) -> None:
    """Cage an object of the map where it was when asked about, and flag anything else."""
    if item.pose is None:
        return
    pen.header = header_to_msg(item.pose.frame_id, item.pose.stamp_ns)
    position = item.pose.pose.position
    if thing is None:
        top = _raised(position, 4 * pen.letter_m)
        pen.strokes(group, np.array([position, top]), colour)
        pen.line(group, position + 1.5 * pen.letter_m * shapes.arc(), colour)
        words = textwrap.shorten(f'{item.agent}: {item.text}', _ANSWER_COLUMNS, placeholder='...')
        pen.text(group, _raised(top, pen.letter_m), words, colour)
        return
    pose, size = shapes.box_of(thing)
    size = as_vector(np.add(size, pen.letter_m / 2))
    corners = shapes.outline(Pose(position, pose.orientation), size)
    half = (0, 0, size[2] / 2)
    pen.strokes(group, np.vstack([corners - half, corners + half])[_BOX_EDGES], colour)


def _raised(position: Vector, by_m: float) -> Vector:
    return position[0], position[1], position[2] + by_m
