"""One moment of a robot: a large camera, a strip of the others, and its map from above."""

from collections.abc import Sequence
from functools import partial

from ego3d_ros.backend.evidence import ids_in
from ego3d_ros.console.figure import Figure, Tile, lit_boxes
from ego3d_ros.console.widgets import Placeholder, box, restyle, row_button, text
from ego3d_ros.core.answer import Evidence
from ego3d_ros.viz.birds_eye import spot_in_birds_eye
from ego3d_ros.viz.moment import CameraPicture, Moment


class MomentView:
    """Draws what it is given, with some evidence lit.

    Attributes:
        mapped: The moment whose map is on show.
        pictured: The one whose cameras are, which may be a little older.
    """

    def __init__(self) -> None:
        self.mapped: Moment | None = None
        self.pictured: Moment | None = None
        self._large = ''
        self._evidence: Sequence[Evidence] = ()
        self._tiles: dict[str, Tile] = {}
        self._warnings = text('', 'warning clamped')
        self._placeholder = Placeholder()
        with box('views') as self._views:
            with row_button(partial(self._widen, 'camera-first'), 'stage large-view') as large:
                large.props['title'] = 'Make the picture larger or smaller'
                self._main = Figure()
                self._unpictured = text('', 'no-picture')
            with row_button(partial(self._widen, 'map-first'), 'stage above') as plan:
                plan.props['title'] = 'Make the map larger or smaller'
                self._plan = Figure()
            self._strip = box('strip')
        self._views.visible = False

    def say(self, title: str, advice: str = '', *, busy: bool = False) -> None:
        """Show words in place of a moment."""
        self._views.visible, self.mapped = False, None
        self._placeholder.say(title, advice, busy=busy)

    def show_map(self, moment: Moment) -> None:
        """Show a moment's map and its warnings."""
        self.mapped = moment
        self._draw_above()

    def show_cameras(self, moment: Moment | None, problem: str = '') -> None:
        """Show a moment's pictures, or why there are none."""
        self.pictured = moment
        self._draw_cameras(problem)

    def light(self, evidence: Sequence[Evidence]) -> None:
        """Mark some evidence, and enlarge the camera that shows most of it."""
        self._evidence, self._large = evidence, '' if evidence else self._large
        self._draw_above()
        self._draw_cameras()

    def _lit(self) -> set[str]:
        return ids_in(self.mapped, self._evidence) if self.mapped else set()

    def _draw_above(self) -> None:
        if (moment := self.mapped) is None:
            return
        self._placeholder.say('')
        self._views.visible = True
        world, lit = moment.world, self._lit()
        spots = [
            spot_in_birds_eye(world.ego, moment.range_m, each.position)
            for each in (world.objects if world else ())
            if world and each.id in lit
        ]
        self._plan.show(
            moment.above, 'The map from above', [(x, y, x, y) for x, y in spots], 'ring'
        )
        self._warnings.text = ' '.join(each.text for each in world.warnings) if world else ''

    def _draw_cameras(self, problem: str = '') -> None:
        moment, lit = self.pictured, self._lit()
        pictures = {each.camera: each for each in moment.pictures} if moment else {}
        if list(pictures) != list(self._tiles):
            with self._strip.clear():
                self._tiles = {name: Tile(name, partial(self._enlarge, name)) for name in pictures}
        sizes = {
            name: sum((b[2] - b[0]) * (b[3] - b[1]) for key, b in each.boxes.items() if key in lit)
            for name, each in pictures.items()
        }
        if self._large not in pictures and any(sizes.values()):
            self._large = max(sizes, key=sizes.__getitem__)
        large = pictures.get(self._large) or pictures.get(moment.ahead if moment else '')
        for name, each in pictures.items():
            self._tiles[name].show(each, lit, is_chosen=each is large)
        self._strip.visible = len(pictures) > 1
        shown = large or CameraPicture('')
        self._main.show(shown.jpeg, shown.camera, lit_boxes(shown, lit), 'lit')
        self._unpictured.visible = not shown.jpeg
        absence = f'{large.camera} is down' if large else 'No picture was kept' if moment else ''
        self._unpictured.text = problem or absence or 'Waiting for the pictures'

    def _widen(self, layout: str) -> None:
        restyle(self._views, 'views' if layout in self._views.classes else f'views {layout}')

    def _enlarge(self, camera: str) -> None:
        self._large = camera
        self._draw_cameras()
