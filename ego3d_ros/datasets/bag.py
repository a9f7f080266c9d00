"""The serialised messages of a rosbag2 or of a ROS 1 bag, all as ROS 2 messages.

The storage files describe themselves, so a bag needs no `metadata.yaml`, which is missing whenever
the recorder was killed.
"""

import logging
import re
import shutil
import struct
import tempfile
import weakref
from collections import Counter
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores
from rosbags.typesys.store import Typestore

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.datasets.storage.chunks import zstd
from ego3d_ros.datasets.storage.mcap import open_mcap
from ego3d_ros.datasets.storage.part import Channel, Entry, Part, joined
from ego3d_ros.datasets.storage.ros1 import open_ros1
from ego3d_ros.datasets.storage.sqlite import open_sqlite
from ego3d_ros.datasets.vision_types import current_detections, types_of
from ego3d_ros.sensors.rig import DETECTIONS

_log = logging.getLogger(__name__)

_ROS2_FILE = re.compile(r'.+\.(db3|mcap)(\.zstd)?')
_ROS1_FILE = re.compile(r'.+\.bag(\.active)?')
_ZSTD = b'\x28\xb5\x2f\xfd'
_PICTURES = ('sensor_msgs/msg/Image', 'sensor_msgs/msg/CompressedImage')
_RENAMED = {'tf/msg/tfMessage': 'tf2_msgs/msg/TFMessage'}
# A computer with no battery for its clock boots in 1970, and is told the date later.
_BOOT_NS, _DATED_NS = 10**8 * NS_PER_S, 10**9 * NS_PER_S
_LEAD_NS = 60 * NS_PER_S


class ForeignBagError(InputError):
    """The file is sound, but its pictures are not ROS's."""


@dataclass(frozen=True)
class RawMessage:
    """One message as CDR bytes, which a ROS publisher takes as they are.

    `data` is empty if the message is damaged, or is of a ROS 1 type that has no like in ROS 2.
    """

    topic: str
    type: str
    time_ns: int
    data: bytes


@dataclass(frozen=True)
class FileSpan:
    """When one storage file was recorded, by the recorder's clock, and its topics of images."""

    start_ns: int
    end_ns: int
    cameras: frozenset[str]

    def rivals(self, other: 'FileSpan') -> bool:
        """Whether both have one camera over the same time, as no two files of one run do."""
        overlap_ns = min(self.end_ns, other.end_ns) - max(self.start_ns, other.start_ns)
        shorter_ns = min(self.end_ns - self.start_ns, other.end_ns - other.start_ns)
        return bool(self.cameras & other.cameras) and overlap_ns > shorter_ns / 2


def typestore() -> Typestore:
    """Return the standard messages. Those used here are the same from Humble on."""
    return types_of(Stores.ROS2_HUMBLE)


def storage_files(path: Path) -> list[Path]:
    """Return the storage files in a folder, or the one that `path` is."""
    files = [f for f in (sorted(path.iterdir()) if path.is_dir() else [path]) if f.is_file()]
    found = [file for file in files if _ROS2_FILE.fullmatch(file.name)]
    found = found or [file for file in files if _ROS1_FILE.fullmatch(file.name)]
    # `ros2 bag play` leaves a plain copy beside a compressed file, and `rosbag reindex` a backup.
    copies = {f'{file}{ending}' for file in found for ending in ('.zstd', '.active')}
    copies |= {str(file.with_suffix('.orig.bag')) for file in found}
    return [file for file in found if str(file) not in copies]


class Bag:
    """A bag's folder, or one storage file.

    Attributes:
        topics: The type of each topic that has messages.
        counts: How many each has.
        latched: Those that were published as transient local.
        faults: Which of its files are cut short, unreadable or missing.
        spans: Of each file that has messages.
        start_ns: When the first message was recorded. See `messages`.
        end_ns: When the last one was.
    """

    def __init__(
        self, path: Path | str, files: Sequence[Path] = (), *, quiet: bool = False
    ) -> None:
        """`files` are its storage files, if not those at `path`. A `quiet` one logs no fault."""
        self.path = Path(path).expanduser()
        self.faults: list[str] = []
        self.spans: dict[Path, FileSpan] = {}
        self._whole = self._open(list(files) or storage_files(self.path))
        for fault in () if quiet else self.faults:
            _log.warning('%s', fault)
        self._channels = {
            channel: _in_ros2_terms(channel)
            for channel in self._whole.counts
            if channel.encoding in ('cdr', 'ros1')
        }
        self.topics = {each.topic: each.type for each in self._channels.values()}
        self.latched = {each.topic for each in self._channels.values() if each.latched}
        self.counts: Counter[str] = Counter()
        for stored, channel in self._channels.items():
            self.counts[channel.topic] += self._whole.counts[stored]
        self._refuse_foreign_types()
        self.start_ns, self.end_ns = self._whole.start_ns, self._whole.end_ns
        self._unset_ns, self._clock_ns = -1, self.start_ns
        self._find_clock_start()

    def messages(self, topics: Collection[str] | None = None) -> Generator[RawMessage, None, None]:
        """Yield the messages of some topics, or of all, in the order recorded.

        What was recorded before the recorder's clock began is timed by the images' own stamps, or
        else put at the clock's first reading.
        """
        now_ns = self.start_ns
        for raw in self._as_recorded(topics):
            if raw.time_ns > self._unset_ns:
                yield raw
            else:
                now_ns = max(now_ns, self._early_stamp_ns(raw))
                yield replace(raw, time_ns=now_ns)

    def decode(self, raw: RawMessage) -> Any:
        """Deserialise a message of a standard type, or raise `InputError`."""
        try:
            return typestore().deserialize_cdr(raw.data, raw.type)
        except (SerdeError, KeyError) as error:
            raise InputError(f'it is not a valid {raw.type}') from error

    def _as_recorded(self, topics: Collection[str] | None) -> Iterator[RawMessage]:
        wanted = {
            key for key, each in self._channels.items() if topics is None or each.topic in topics
        }
        for time_ns, stored, data in self._whole.read(wanted):
            channel = self._channels[stored]
            yield RawMessage(channel.topic, channel.type, time_ns, _as_cdr(data, channel))

    def _open(self, files: list[Path]) -> Part:
        if not files:
            raise InputError(f'{self.path} is not a bag: it has no .db3, .mcap or .bag file')
        parts, errors = {}, []
        for file in files:
            try:
                parts[file] = self._open_file(file)
            except InputError as error:
                errors.append(error)
        whole = joined(list(parts.values()))
        if not whole.counts:
            raise errors[0] if errors else InputError(f'the bag {self.path} has no messages')
        # A recorder that is killed just after a split leaves a file that cannot be read.
        unread = (f'a part of the bag is left out: {error}' for error in errors)
        self.faults += (*self._missing_splits(files), *unread, *whole.faults)
        self.spans = {file: _span(part) for file, part in parts.items() if part.counts}
        _refuse_separate_runs({f: s for f, s in self.spans.items() if _ROS1_FILE.fullmatch(f.name)})
        return whole

    def _open_file(self, file: Path) -> Part:
        def read(channels: Collection[Channel]) -> Iterator[Entry]:
            with _blaming(file, 'read'):
                yield from part.read(channels)

        plain = file
        if file.suffix == '.zstd':
            plain = self._scratch_file().with_suffix(file.with_suffix('').suffix)
            with _blaming(file, 'decompress'), zstd.open(file) as packed, plain.open('wb') as copy:
                shutil.copyfileobj(packed, copy)
        with _blaming(file, 'read'):
            if plain.suffix == '.db3':
                part = open_sqlite(plain, self._scratch_file)
            else:
                part = open_mcap(plain) if plain.suffix == '.mcap' else open_ros1(plain)
        return replace(part, read=read)

    def _refuse_foreign_types(self) -> None:
        foreign = sorted(
            f'{each.type or "untyped"} in {each.encoding}'
            for each in self._whole.counts
            if each not in self._channels or each.type.startswith('foxglove')
        )
        if foreign and not any(kind in _PICTURES for kind in self.topics.values()):
            raise ForeignBagError(
                f"{self.path} holds other types than ROS's standard ones, such as Foxglove's, "
                f'which are not supported: {", ".join(list(dict.fromkeys(foreign))[:4])}. '
                'Record or convert the cameras as sensor_msgs Image or CompressedImage'
            )

    def _find_clock_start(self) -> None:
        """With simulated time, what is recorded before the first `/clock` has the time 0."""
        for unset_ns in (_BOOT_NS, 0) if self.end_ns > _DATED_NS else (0,):
            if self.start_ns > unset_ns:
                return
            shots, clock_ns = [], None
            for raw in self._as_recorded(None):
                if raw.time_ns > unset_ns:
                    clock_ns = raw.time_ns
                    break
                if raw.type in _PICTURES:
                    shots.append((raw.time_ns, _stamp_ns(raw)))
                    if raw.time_ns - shots[0][0] > NS_PER_S:
                        break
            if shots and shots[-1][0] - shots[0][0] > NS_PER_S:
                continue  # The clock ran, though it had the wrong date.
            stamps = [stamp_ns for _, stamp_ns in shots if stamp_ns > 0]
            if clock_ns is None:
                self.end_ns = clock_ns = max(stamps, default=0)
            else:
                stamps = [each for each in stamps if 0 <= clock_ns - each <= _LEAD_NS]
            self._unset_ns, self._clock_ns = unset_ns, clock_ns
            self.start_ns = min(stamps, default=clock_ns)
            return

    def _early_stamp_ns(self, raw: RawMessage) -> int:
        return min(_stamp_ns(raw), self._clock_ns) if raw.type in _PICTURES else 0

    @cached_property
    def _scratch(self) -> Path:
        folder = tempfile.mkdtemp(prefix='ego3d-bag-')
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)

    def _scratch_file(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch), 'copy')

    def _missing_splits(self, files: list[Path]) -> Iterator[str]:
        metadata = self.path / 'metadata.yaml'
        if metadata.is_file():
            listed = re.findall(r'- (.+\.(?:db3|mcap))', metadata.read_text(errors='replace'))
            present = {file.name.removesuffix('.zstd') for file in files}
            names = {Path(entry.removeprefix('path: ').lstrip('\'"')).name for entry in listed}
            for name in sorted(names - present):
                yield f'{metadata} lists {name}, which is missing'


def _in_ros2_terms(channel: Channel) -> Channel:
    kind = channel.type.replace('/', '/msg/') if channel.type.count('/') == 1 else channel.type
    topic = '/' + '/'.join(filter(None, channel.topic.split('/')))
    return channel._replace(topic=topic, type=_RENAMED.get(kind, kind))


def _as_cdr(data: bytes, channel: Channel) -> bytes:
    """ROS 1's standard types differ from ROS 2's in `seq` and in names, but not in layout."""
    with suppress(SerdeError, KeyError, zstd.ZstdError):
        is_ros1 = channel.encoding == 'ros1'
        if not is_ros1 and data[:4] == _ZSTD:
            data = zstd.decompress(data)
        if channel.type == DETECTIONS:
            return current_detections(data, is_ros1=is_ros1)
        return bytes(typestore().ros1_to_cdr(data, channel.type)) if is_ros1 else data
    return b''


def _stamp_ns(raw: RawMessage) -> int:
    """Return the stamp of a message that begins with a header, without reading the rest."""
    if len(raw.data) < 12:
        return 0
    seconds, nanoseconds = struct.unpack_from('<iI' if raw.data[1] else '>iI', raw.data, 4)
    return int(seconds * NS_PER_S + nanoseconds)


def _span(part: Part) -> FileSpan:
    cameras = (each.topic for each in map(_in_ros2_terms, part.counts) if each.type in _PICTURES)
    return FileSpan(part.start_ns, part.end_ns, frozenset(cameras))


def _refuse_separate_runs(spans: dict[Path, FileSpan]) -> None:
    """ROS 1 bags share folders. Those of one run follow each other, or have different cameras."""
    for (one, a), (other, b) in combinations(spans.items(), 2):
        if a.rivals(b):
            raise InputError(f'{one} and {other.name} are separate recordings; give one of them')


@contextmanager
def _blaming(file: Path, verb: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A damaged file raises whatever SQLite, zstd or struct raises.
        raise InputError(f'cannot {verb} {file}: {str(error).rstrip(".")}') from error
