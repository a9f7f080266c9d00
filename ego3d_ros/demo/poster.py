"""The demo's picture: for each robot, its last views beside its map from above."""

from collections.abc import Sequence

from PIL import Image

from ego3d_ros.core.text_labels import INK, Tags
from ego3d_ros.demo.drive import Drive
from ego3d_ros.viz.birds_eye import draw_birds_eye
from ego3d_ros.viz.mosaic import draw_mosaic, joined
from ego3d_ros.viz.shapes import outline

_BAND_PX = 564
_TITLE_PX = 18


def draw_poster(drives: Sequence[Drive]) -> Image.Image:
    """Return one band for each drive."""
    return joined([_band(drive) for drive in drives], across=False)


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
    title = Image.new('RGB', (body.width, 2 * _TITLE_PX), INK)
    tags = Tags(title, _TITLE_PX)
    tags.draw([(0, _TITLE_PX / 2)], drive.name)
    key = 'filled: in view; hollow: remembered' + ('; white: the truth' if last.truth else '')
    tags.draw([(body.width, _TITLE_PX / 2)], key)
    return joined([title, body], across=False)
