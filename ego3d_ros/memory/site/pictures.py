"""The stored pictures of site objects, and of their spots before and after a change."""

from ego3d_ros.core.records import Episode
from ego3d_ros.core.site import Miss, Pass, SiteChange, SiteObject
from ego3d_ros.memory.store.reader import MemoryReader


def object_picture(reader: MemoryReader, item: SiteObject) -> bytes:
    """Return the best JPEG of an object, or nothing."""
    return _picture(reader, item.best)


def change_pictures(reader: MemoryReader, change: SiteChange) -> tuple[bytes, bytes]:
    """Return a JPEG from before a change and one from after it. Either may be empty."""
    item = change.object
    if change.kind == 'gone':
        return _picture(reader, item.latest), _picture(reader, item.found_gone)
    return _picture(reader, item.found_empty), _picture(reader, item.passes[0])


def _picture(reader: MemoryReader, view: Pass | Miss | None) -> bytes:
    episodes = reader.by_id([view.episode]) if view else []
    found = (reader.thumbnail(each) for each in episodes if isinstance(each, Episode))
    return next((each.jpeg for each in found if each), b'')
