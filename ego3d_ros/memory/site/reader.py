"""The site map of a memory file that another process may be writing."""

import threading
from functools import lru_cache, partial

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.records import Episode, Record
from ego3d_ros.memory.site.observation import Observation
from ego3d_ros.memory.site.site_map import SiteMap
from ego3d_ros.memory.site.update import take_in
from ego3d_ros.memory.store.reader import MemoryReader

_MOST_RECORDS = 20_000
_LATEST_EPISODES = 40
"""If the backlog has more records than that, a question waits only for this many episodes."""
_EPISODES_CACHED = 64
_WAIT_A_CHECK_S = 0.02


class SiteReader:
    """Takes in what the file's own site map lacks, and never writes. Safe from any thread.

    That is the last few minutes, since saving each episode would wear the disk; and in a file of
    an old format, everything.
    """

    def __init__(self, reader: MemoryReader, *, is_patient: bool = False) -> None:
        """A patient one takes in a backlog of any length."""
        self._reader = reader
        self._is_patient = is_patient
        self._lock = threading.Lock()
        self._version: object = None
        self._site = SiteMap(reader)
        self._reached = 0
        self._waiting: list[str] = []
        self._drafted: tuple[list[Record], SiteMap] | None = None

    def latest(self, deadline: Deadline | None = None, *, with_drafts: bool = True) -> SiteMap:
        """Return a map that does not change. It is the same object while nothing is new."""
        deadline = deadline or Deadline()
        while not self._lock.acquire(timeout=_WAIT_A_CHECK_S):
            deadline.check()
        try:
            self._list_backlog()
            read = lru_cache(_EPISODES_CACHED)(partial(Observation.read, self._reader))
            if self._waiting:
                self._site, self._drafted = self._site.fork(), None
            while self._waiting:
                deadline.check()
                if observation := read(self._waiting[-1]):
                    take_in(self._site, observation, read)
                self._waiting.pop()
            drafts = self._reader.drafts() if with_drafts else []
            if not drafts:
                return self._site
            if self._drafted is None or self._drafted[0] is not drafts:
                site = self._site.fork()
                for episode in (each for each in drafts if isinstance(each, Episode)):
                    take_in(site, Observation.among(episode, drafts), read)
                self._drafted = drafts, site
            return self._drafted[1]
        finally:
            self._lock.release()

    def _list_backlog(self) -> None:
        reader = self._reader
        with reader.snapshot():
            fresh = self._site.fork(keep_unsaved=False)
            if fresh.has_tables:
                version = reader.query('SELECT site_version FROM store')
                backlog = 'SELECT number, episode, start_ns FROM site_backlog'
            else:  # Whatever is erased or pruned, one of these changes.
                version = reader.query(
                    'SELECT (SELECT max(seq) FROM tombstones), (SELECT min(seq) FROM records)'
                )
                backlog = "SELECT seq AS number, id, start_ns FROM records WHERE kind = 'episode'"
            if version != self._version:
                self._site, self._version, self._drafted = fresh, version, None
                self._reached, self._waiting = 0, []
            is_new = not self._reached
            # On the first look, the index by time spares reading a long backlog whole.
            later = (
                f'SELECT * FROM ({backlog}) AS backlog WHERE {"+" * is_new}number > ? '
                'ORDER BY 3 DESC, 1 DESC'
            )
            rows = reader.query(f'{later} LIMIT {_LATEST_EPISODES + 1}', [self._reached])
            if len(rows) > _LATEST_EPISODES:
                if self._is_patient or not self._is_too_long(fresh.has_tables):
                    rows = reader.query(later, [self._reached])
                else:
                    self._site = self._site.fork()
                    self._site.is_whole = False
            if rows:
                self._reached = (
                    reader.query('SELECT max(number) FROM site_backlog')[0][0]
                    if fresh.has_tables
                    else reader.head
                )
                self._waiting = [episode for _, episode, _ in rows] + self._waiting

    def _is_too_long(self, has_tables: bool) -> bool:
        since = '(SELECT min(start_ns) FROM site_backlog)' if has_tables else '0'
        return bool(
            self._reader.query(
                "SELECT 1 FROM records WHERE kind IN ('episode', 'sighting') "
                f'AND start_ns >= {since} LIMIT 1 OFFSET {_MOST_RECORDS}'
            )
        )
