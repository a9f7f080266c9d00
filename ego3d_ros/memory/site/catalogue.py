"""Lists the objects and changes of a memory file's site map."""

from ego3d_ros.core.site import SiteChange
from ego3d_ros.core.stamps import MAX_STAMP_NS
from ego3d_ros.memory.place_store import stored_places
from ego3d_ros.memory.site.entries import ChangeEntry, ObjectEntry, change_entry, object_entries
from ego3d_ros.memory.site.reader import SiteReader
from ego3d_ros.memory.store.reader import MemoryReader


class SiteCatalogue:
    """Only reads. It takes in all that the file's own map lacks, however long that takes."""

    def __init__(self, reader: MemoryReader) -> None:
        self._reader = reader
        self._site = SiteReader(reader, is_patient=True)

    def objects(self, at_ns: int | None = None) -> list[ObjectEntry]:
        """Return each thing once, oldest first, as it is known to stand now or to have stood."""
        until_ns = min(MAX_STAMP_NS if at_ns is None else at_ns, MAX_STAMP_NS - 1)
        stays = self._site.latest().objects(since_ns=-1)
        return object_entries(stays, stored_places(self._reader), until_ns)

    def changes(self, since_ns: int | None = None) -> list[tuple[ChangeEntry, SiteChange]]:
        """Return the changes that were found after a time, in order, each with its evidence."""
        after_ns = -1 if since_ns is None else min(max(since_ns, -1), MAX_STAMP_NS)
        found, places = self._site.latest().changes(since_ns=after_ns), stored_places(self._reader)
        return [(change_entry(each, places), each) for each in found]
