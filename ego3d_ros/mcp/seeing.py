"""The tools that show what is around one robot."""

from collections import Counter
from dataclasses import replace

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import Ego3dError, InputError, NotFoundError
from ego3d_ros.core.map_json import map_to_json
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.mcp.reply import MOST_PICTURES, Reply, Row, page
from ego3d_ros.mcp.tool import (
    PAGE_ROWS,
    Call,
    Name,
    Offset,
    Robot,
    Sentence,
    Time,
    Tool,
    some,
    spot,
)
from ego3d_ros.viz.moment import CameraPicture, Moment, empty_moment

_ABOVE = 'above'
_MAP_WAIT_S = 2.0


class ShowCameras(Tool):
    """Show pictures: a robot's cameras with boxes and ranges, and its bird's-eye map.

    For when someone wants to see for themselves: a photo, image or view, now or at an earlier time.
    """

    robot: Robot = ''
    camera: Name = ''
    """One camera's name, or "above". Leave out for all."""
    time: Time = ''
    """ISO 8601 or epoch seconds, for remembered pictures. Leave out for now."""
    offset: Offset = 0

    def run(self, call: Call) -> Reply:
        """See `Tool`."""
        robot = call.robot(self.robot)
        moment, remark = self._moment(robot, call)
        views = sorted(moment.pictures, key=lambda each: each.camera != moment.ahead)
        if moment.above:
            views.insert(1, CameraPicture(_ABOVE, moment.above))
        if self.camera:
            names = [each.camera for each in views]
            if not (views := [e for e in views if e.camera.casefold() == self.camera.casefold()]):
                raise InputError(f"give 'camera' as one of: {some(names)}")
        shown = views[self.offset :][:MOST_PICTURES]
        reply = page(
            'views',
            (_view(each, moment.world) for each in shown),
            self.offset,
            len(views),
            f'What {robot} saw at {call.when(moment.start_ns)}. {remark}'.strip(),
            robot=robot,
            time=to_seconds(moment.start_ns),
            remembered=bool(moment.record),
        )
        return replace(reply, pictures=[(each.camera, each.jpeg) for each in shown])

    def _moment(self, robot: str, call: Call) -> tuple[Moment, str]:
        """Return the cameras, or else the map alone, or else the memory; and which it is."""
        backend, why = call.backend, ''
        if (at_ns := call.stamp_ns(self.time)) is None:
            try:
                moment = backend.cameras(robot)
            except Ego3dError as error:
                why = error.sentence
                if world := backend.next_map(robot, None, 0):
                    return empty_moment(world).with_map(world), why
            else:
                world = backend.next_map(robot, None, _MAP_WAIT_S)
                return moment.with_map(world) if world else moment, moment.text
        if (stored := backend.memory.moment(robot, at_ns)) is None:
            raise NotFoundError(f'{why} No view of {robot} is remembered by then'.strip())
        return stored, f'This is from memory, and not the present. {why}'


class FindNearby(Tool):
    """Look around a robot right now for people or things, and give their coordinates.

    For: find, spot or point out what is near it or in its sight, of any kind. Nearest first.
    """

    phrase: Sentence
    """Such as "red truck" or "fire extinguisher"."""
    robot: Robot = ''
    offset: Offset = 0

    def run(self, call: Call) -> Reply:
        """See `Tool`."""
        robot = call.robot(self.robot)
        found = call.backend.locate(self.phrase, robot)
        shown = found.objects[self.offset :][:PAGE_ROWS]
        world = CognitiveMap(
            stamp_ns=found.stamp_ns, frame_id=found.frame_id, agent=robot, ego=Pose(), objects=shown
        )
        rows = (
            Row(f'{e.id}: {e.colour} {e.label} at {spot(e.position, found.frame_id)}', fields)
            for e, fields in zip(shown, map_to_json(world).get('objects', ()), strict=True)
        )
        total = len(found.objects)
        heading = f'{total} found around {robot} at {call.when(found.stamp_ns)}.'
        return page(
            'objects',
            rows,
            self.offset,
            total,
            ' '.join([heading, *(f'Warning: {each.text}' for each in found.warnings)]),
            robot=robot,
            frame_id=found.frame_id,
            time=to_seconds(found.stamp_ns),
            warnings=[{'code': str(each.code), 'text': each.text} for each in found.warnings],
        )


def _view(view: CameraPicture, world: CognitiveMap | None) -> Row:
    things = world.objects if world else ()
    labels = Counter(
        each.label for each in things if each.id in view.boxes or view.camera == _ABOVE
    )
    marked = [f'{count} {label}' for label, count in labels.most_common()]
    told = f'boxes drawn: {some(marked)}' if view.jpeg else 'no picture'
    fields = {'camera': view.camera, 'has_picture': bool(view.jpeg), 'marked': marked}
    return Row(f'{view.camera}: {told}', fields)
