"""A site's places, and the drawing, renaming and deleting of them."""

from collections.abc import Sequence
from functools import partial

from nicegui import ui

from ego3d_ros.backend.edits import add_place, require_lasting
from ego3d_ros.backend.site_index import PlaceOutline
from ego3d_ros.console.browser_tab import BrowserTab
from ego3d_ros.console.site_canvas import SiteCanvas
from ego3d_ros.console.widgets import ask_for, box, button, row_button, text
from ego3d_ros.core.place_names import name_key
from ego3d_ros.core.records import MAX_NAME_CHARS
from ego3d_ros.memory.boundary import Boundary
from ego3d_ros.memory.site.entries import SiteKey

_LOCKED = "This place is in a robot's places_file, and can be changed only there"


class PlaceList:
    """Drawing never replaces a place."""

    def __init__(self, tab: BrowserTab, canvas: SiteCanvas) -> None:
        self._tab = tab
        self._canvas = canvas
        self._site: SiteKey = '', '', ''
        self._places: Sequence[PlaceOutline] | None = None
        with box('bar'):
            text('Places', 'grow', 'h2')
            self._draw = button('Draw', self._begin, icon='add', label='Draw a place')
        with box('drawing') as self._drawing:
            text('Tap each corner on the map, or use the arrow keys and Enter.', 'faint')
            with box('bar'):
                button('Finish', self._finish, 'main')
                button('Undo', lambda: canvas.run_method('undo'))
                button('Cancel', partial(self._set_drawing, False))
        self._drawing.visible = False
        self._list = box('list places')

    def show(self, site: SiteKey, places: Sequence[PlaceOutline]) -> None:
        """List a site's places."""
        if site != self._site:
            self._set_drawing(False)
        elif places == self._places:
            return
        self._site, self._places = site, places
        with self._list.clear():
            for place in sorted(places, key=lambda each: name_key(each.name)):
                with box('bar'):
                    with row_button(partial(self._light, place), 'grow'):
                        text(place.name, 'clamped')
                    if place.from_file:
                        ui.icon('lock').classes('faint locked').props['title'] = _LOCKED
                        continue
                    rename, delete = (partial(e, place.name) for e in (self._rename, self._delete))
                    button('', rename, 'quiet', icon='edit', label=f'Rename {place.name}')
                    button('', delete, 'quiet', icon='delete', label=f'Delete {place.name}')
            if not places:
                text('No place has been named.', 'faint')

    def _light(self, place: PlaceOutline) -> None:
        self._canvas.light([Boundary(place.corners).inner_point()])

    async def _begin(self) -> None:
        outcome = await self._tab.attempt(require_lasting, self._tab.backend, self._site)
        if outcome.problem:
            self._tab.notify(outcome.problem, 'warn')
        else:
            self._set_drawing(True)

    def _set_drawing(self, is_drawing: bool) -> None:
        self._drawing.visible, self._draw.visible = is_drawing, not is_drawing
        self._canvas.set_drawing(is_drawing)

    async def _finish(self) -> None:
        if len(corners := await self._canvas.outline()) < 3:
            self._tab.notify('A place needs three corners or more.', 'warn')
            return

        async def add(name: str) -> str:
            naming = partial(add_place, self._tab.backend, name, corners, self._site)
            if not (refusal := await self._tab.edit(naming)):
                self._set_drawing(False)
            return refusal

        ask_for('Name this place', 'Save', add, typed=('Name', MAX_NAME_CHARS, ''))

    def _rename(self, name: str) -> None:
        renaming, map_id = self._tab.backend.rename_place, self._site[1]
        ask_for(
            f'Rename {name}',
            'Rename',
            lambda new: self._tab.edit(partial(renaming, name, new, map_id)),
            typed=('Name', MAX_NAME_CHARS, name),
        )

    def _delete(self, name: str) -> None:
        removal = partial(self._tab.backend.remove_place, name, self._site[1])
        advice = 'No robot will know this place any more. What was seen there is kept.'
        ask_for(f'Delete {name}?', 'Delete', lambda _: self._tab.edit(removal), advice=advice)
