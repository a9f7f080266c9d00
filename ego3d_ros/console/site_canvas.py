"""The server's end of data/site_canvas.js."""

from collections.abc import Sequence

from nicegui import ui

from ego3d_ros.backend.patrols import Patrols
from ego3d_ros.backend.site_index import SitePlan
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.core.text_labels import Point
from ego3d_ros.viz.moment import data_uri
from ego3d_ros.viz.overlays import css_colour


class SiteCanvas(ui.element, component='data/site_canvas.js'):
    """Emits `pick` with a thing's id. The browser does the panning, the zooming and the drawing."""

    def show_plan(self, plan: SitePlan, *, is_new: bool) -> None:
        """Replace the things and the places. A new site is fitted into the view."""
        colours = {label: css_colour(label) for label in {each.label for each in plan.marks}}
        marks = [
            (e.id, f'{e.colour} {e.label}'.strip(), colours[e.label], e.x, e.y, *e[-3:])
            for e in plan.marks
        ]
        self.run_method('setPlan', marks, [(e.name, e.corners) for e in plan.places], is_new)

    def show_patrols(self, patrols: Patrols | None) -> None:
        """Replace the robots, and the ground that they had in sight."""
        if patrols is None:
            self.run_method('setPatrols', [], '', None, None)
            return
        trails = [
            (e.robot, e.stretches, e.yaw_rad, e.end_ns >= patrols.start_ns) for e in patrols.trails
        ]
        in_sight = data_uri(patrols.in_sight, 'png') if patrols.in_sight else ''
        self.run_method(
            'setPatrols', trails, in_sight, patrols.bounds, to_seconds(patrols.start_ns)
        )

    def show_time(self, time_s: float | None) -> None:
        """Show what stood there at a time, or now."""
        self.run_method('setTime', time_s)

    def follow(self, slider: ui.slider) -> None:
        """Have the browser itself change the time as a slider moves over the stops."""
        slider.on('update:model-value', js_handler=f'(at) => getElement({self.id}).slideTo(at)')

    def set_stops(self, times_s: Sequence[float]) -> None:
        """Say what time each position of that slider is. Past the last is now."""
        self.run_method('setStops', times_s)

    def light(self, spots: Sequence[Point]) -> None:
        """Ring some spots, and bring them into view."""
        self.run_method('light', spots)

    def set_drawing(self, is_drawing: bool) -> None:
        """Begin an outline, or drop it."""
        self.run_method('setDrawing', is_drawing)

    async def outline(self) -> list[Point]:
        """Return the corners that have been drawn."""
        return [(float(x), float(y)) for x, y in await self.run_method('outline', timeout=10)]
