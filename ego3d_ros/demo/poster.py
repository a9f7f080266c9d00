"""The demo's picture: each drive's last views beside its map from above, and what changed."""

import io
from collections.abc import Sequence

from PIL import Image, ImageOps

from ego3d_ros.core.text_labels import INK, Tags
from ego3d_ros.demo.drive import Drive
from ego3d_ros.memory.site.entries import ChangeEntry
from ego3d_ros.viz.birds_eye import draw_birds_eye
from ego3d_ros.viz.mosaic import draw_mosaic, joined
from ego3d_ros.viz.shapes import outline

_BAND_PX = 564
_TITLE_PX = 18
_CHANGES_A_BAND = 2

PicturedChange = tuple[ChangeEntry, bytes, bytes]
"""With the memory's JPEGs from before and after it, either of which may be empty."""


def draw_poster(drives: Sequence[Drive], changes: Sequence[PicturedChange] = ()) -> Image.Image:
    """Return one band for each drive, and then the changes."""
    bands = [_band(drive) for drive in drives]
    width_px = bands[0].width // _CHANGES_A_BAND - _TITLE_PX
    for first in range(0, len(changes), _CHANGES_A_BAND):
        pairs = [_before_and_after(*each, width_px) for each in changes[first:][:_CHANGES_A_BAND]]
        gap = Image.new('RGB', (_TITLE_PX, 1), INK)
        bands.append(joined([part for pair in pairs for part in (pair, gap)][:-1], across=True))
    return joined(bands, across=False)


def _before_and_after(
    change: ChangeEntry, before: bytes, after: bytes, width_px: int
) -> Image.Image:
    size, tiles = (width_px // 2, width_px * 3 // 8), []
    for when, jpeg in (('before', before), ('after', after)):
        tile = Image.new('RGB', size, INK)
        if jpeg:
            tile = ImageOps.pad(Image.open(io.BytesIO(jpeg)).convert('RGB'), size, color=INK)
        Tags(tile, _TITLE_PX).draw([(0, 0)], when if jpeg else f'{when}: no picture')
        tiles.append(tile)
    what = f'{change.kind}: {change.colour} {change.label}'
    return _titled(joined(tiles, across=True), f'{what}, {change.place}' if change.place else what)


def _band(drive: Drive) -> Image.Image:
    last = drive.last
    views = draw_mosaic(last.frame_set, last.map, _BAND_PX)
    above = draw_birds_eye(
        last.map,
        size_px=_BAND_PX,
        truth=[outline(each.pose, each.size) for each in last.truth],
        route=[frame.map.ego.position for frame in drive.frames],
    )
    body = joined([Image.fromarray(views), Image.fromarray(above)], across=True)
    key = 'filled: in view; hollow: remembered' + ('; white: the truth' if last.truth else '')
    return _titled(body, drive.name, key)


def _titled(body: Image.Image, name: str, key: str = '') -> Image.Image:
    title = Image.new('RGB', (body.width, 2 * _TITLE_PX), INK)
    tags = Tags(title, _TITLE_PX)
    tags.draw([(0, _TITLE_PX / 2)], name)
    tags.draw([(body.width, _TITLE_PX / 2)], key)
    return joined([title, body], across=False)
