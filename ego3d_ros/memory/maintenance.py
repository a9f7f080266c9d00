"""A running node's store, and the upkeep that it needs."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import BusyError, StoreError, UnavailableError
from ego3d_ros.core.records import WINDOW_NS
from ego3d_ros.core.settings.memory import StoreSettings
from ego3d_ros.core.stamps import is_dated
from ego3d_ros.core.vlm import Vlm
from ego3d_ros.core.worker import BackgroundWorker
from ego3d_ros.memory.indexer import Indexer
from ego3d_ros.memory.site.upkeep import update_site
from ego3d_ros.memory.store.location import Database, Location
from ego3d_ros.memory.store.retention import prune, size_limit
from ego3d_ros.memory.store.schema import claimed
from ego3d_ros.memory.store.tombstones import redate_tombstones
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate, rebuild_windows, rewrite_events

_UPKEEP_S = 2.0
_SITE_S = 10.0
_REST_A_S = 5
"""A window is rebuilt whole, so with many robots that is done seldom: a sixth of the time."""
_MOST_REST_S = 120.0
_HOUR_S = 3600.0
_FULL_PAUSE_S = 600.0
_RETRY_S = 30.0
_VLM_TIMEOUT_S = 600.0
_VLM_BACKLOG = 144


class MaintainedStore:
    """Opens a store, then summarises, prunes, scrubs and embeds it in the background.

    One that cannot be used, or a file that another node has, is reported and tried again.

    Attributes:
        size_bytes: At the last upkeep.
        limits: What it prunes by; `None` while the upkeep is another node's. In a database, it is
            until `Fleet` says otherwise.
    """

    def __init__(
        self,
        location: Location,
        settings: StoreSettings,
        clock: Callable[[], int],
        *,
        embedding_model: str,
        settled_ns: Callable[[], int],
        vlm: Vlm | None = None,
        simulated: bool = False,
    ) -> None:
        """Open the store and begin.

        Args:
            location: Where it is.
            settings: Its limits.
            clock: Gives the time that ages are measured from.
            embedding_model: What embeds the records, or `none`.
            settled_ns: Gives the time before which windows are worth summarising.
            vlm: What rewrites the shared events.
            simulated: Whether `clock` is simulated time.
        """
        self.location = location
        self._is_shared = isinstance(location, Database)
        self.limits = None if self._is_shared else settings
        retry_s = _UPKEEP_S if self._is_shared else _RETRY_S
        self.size_bytes = 0
        self.settings = settings
        self._clock = clock
        self._embedding_model = embedding_model
        self._settled_ns = settled_ns
        self._vlm = vlm
        self._simulated = simulated
        self._store: MemoryStore | None = None
        self._kept: MemoryStore | None = None
        self._next_rebuild = Deadline(0)
        self._indexer: Indexer | None = None
        self._refusal = ''
        self._held = ExitStack()
        self._next_prune = Deadline(0)
        self._full = False
        self._now_ns = 0
        self._unwritten: set[int] = set()
        self._unwritten_lock = threading.Lock()
        self._writing = Deadline()
        self._upkeep = BackgroundWorker('upkeep', self._keep_up, retry_s)
        self._events = BackgroundWorker('events', self._write_events, _RETRY_S)
        self._open()
        self._upkeep.start()
        self._events.start()

    @property
    def store(self) -> MemoryStore:
        """The store. Raises `StoreError`, with the reason, while there is none."""
        if self._store is None:
            raise StoreError(self._refusal)
        return self._store

    @property
    def problem(self) -> str:
        """Why the store cannot be opened or kept up, or empty."""
        if self._full:
            return (
                f'the disk is full: {self.location} is over max_disk_mb with little but notes and '
                'imports, so all else is dropped after minutes; raise the limit, or forget some'
            )
        return self._refusal or self._upkeep.problem

    @property
    def model_problems(self) -> dict[str, str]:
        """Why `events` or `embeddings` are going without their model, for those that are."""
        problems = {
            'events': self._events.problem,
            'embeddings': self._indexer.problem if self._indexer else '',
        }
        return {name: problem for name, problem in problems.items() if problem}

    def close(self) -> None:
        """Stop, summarise what is left, and release the memory."""
        self._writing.cancel()
        self._upkeep.stop()
        self._events.stop()
        if self._indexer:
            self._indexer.close()
        with self._held:
            if self._store and not self._is_shared:
                consolidate(self._store)

    def _open(self) -> None:
        try:
            with ExitStack() as stack:
                store, self._kept = self._connect(stack)
                self._store, self._refusal = store, ''
                self._held = stack.pop_all()
        except StoreError as error:
            self._refusal = str(error)
            return
        self._indexer = Indexer(self._kept, self._embedding_model, lambda: bool(self.limits))
        self._indexer.start()

    def _connect(self, stack: ExitStack) -> tuple[MemoryStore, MemoryStore]:
        """Return the node's store, and the upkeep's."""

        def connect(simulated: bool = self._simulated) -> MemoryStore:
            return MemoryStore(self.location, simulated=simulated)

        if isinstance(self.location, Database):
            # Apart, so that the upkeep sees this node waiting to write as it sees the others.
            return stack.enter_context(connect()), stack.enter_context(connect())
        stack.enter_context(claimed(self.location))
        store = stack.enter_context(connect())
        if store.last_written_simulated != self._simulated:
            # What it left unfinished must not pass for this node's kind of time.
            with connect(not self._simulated) as last:
                last.keep_drafts()
                consolidate(last)
        return store, store

    def _keep_up(self) -> float:
        if (store := self._kept) is None:
            self._open()
            return self._upkeep.retry_s if self._store is None else 0.0
        store.check_attached()
        self.size_bytes = store.used_bytes()
        if (limits := self.limits) is None:
            return _UPKEEP_S
        self._follow_clock(store)
        self._keep_limits(store, limits)
        until_ns, site_time = self._settled_ns(), Deadline(_SITE_S)
        update_site(store, until_ns // WINDOW_NS * WINDOW_NS, site_time)
        pause_s = 0.0 if site_time.expired else _UPKEEP_S
        if self._next_rebuild.expired:
            started_s = time.monotonic()
            self._note(rebuild_windows(store, until_ns))
            rest_s = _REST_A_S * (time.monotonic() - started_s)
            self._next_rebuild = Deadline(min(rest_s, _MOST_REST_S))
        if not store.scrub():
            raise StoreError(
                f'erased text is still in {self.location}: a reader or a full disk holds it'
            )
        return pause_s

    def _follow_clock(self, store: MemoryStore) -> None:
        before_ns, self._now_ns = self._now_ns, self._clock()
        # It has been put right, or a simulator has restarted. A bag that loops changes nothing.
        if self._now_ns < before_ns and not (self._simulated and is_dated(self._now_ns)):
            redate_tombstones(store, self._now_ns)

    def _keep_limits(self, store: MemoryStore, settings: StoreSettings) -> None:
        limit = size_limit(store, settings)
        self._full &= self.size_bytes > limit
        if self._next_prune.expired or (self.size_bytes > limit and not self._full):
            prune(store, settings, self._clock())
            self._full = store.used_bytes() > limit
            # Each pruning rewrites the search index, so it is no more frequent than it need be.
            days = min(filter(None, (settings.keep_detail_days, settings.keep_summary_days, 30)))
            pause_s = max(days * 24 / 30, 1) * _HOUR_S
            self._next_prune = Deadline(_FULL_PAUSE_S if self._full else pause_s)

    def _note(self, windows: list[int]) -> None:
        if self._vlm and windows:
            with self._unwritten_lock:
                self._unwritten = set(sorted({*self._unwritten, *windows})[-_VLM_BACKLOG:])

    def _write_events(self) -> float:
        with self._unwritten_lock:
            if not self._unwritten or self._vlm is None:
                return _UPKEEP_S
            self._unwritten.remove(window_ns := max(self._unwritten))
        self._writing = Deadline(_VLM_TIMEOUT_S)
        try:
            rewrite_events(self.store, window_ns, self._vlm, self._writing)
        except (UnavailableError, BusyError):
            self._note([window_ns])
            raise
        return 0.0
