"""The serialised messages of a rosbag2: sqlite3 or MCAP, split or compressed.

The storage files describe themselves, so a bag needs no `metadata.yaml`, which is missing whenever
the recorder was killed.
"""

import logging
import re
import shutil
import sqlite3
import sys
import tempfile
import weakref
from collections import Counter
from collections.abc import Collection, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from rosbags.interfaces import ConnectionExtRosbag2, QosDurability
from rosbags.rosbag2 import Reader
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from ego3d_ros.core.errors import InputError
from ego3d_ros.datasets.bag_recovery import salvage, was_not_closed

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_log = logging.getLogger(__name__)

_STORAGE_FILE = re.compile(r'.+\.(db3|mcap)(\.zstd)?')
_ZSTD = b'\x28\xb5\x2f\xfd'


@dataclass(frozen=True)
class RawMessage:
    """One message as CDR bytes, which a ROS publisher takes as they are."""

    topic: str
    type: str
    time_ns: int
    data: bytes


@cache
def typestore() -> Typestore:
    """Return the standard messages. Those used here are the same from Humble on."""
    return get_typestore(Stores.ROS2_HUMBLE)


def storage_files(path: Path) -> list[Path]:
    """Return the storage files in a folder, or the one that `path` is."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    found = [file for file in files if _STORAGE_FILE.fullmatch(file.name) and file.is_file()]
    # `ros2 bag play` leaves a decompressed copy beside each compressed file.
    return [file for file in found if file.with_suffix('') not in found]


def misread_as_uri(path: Path) -> bool:
    """Whether a path would go astray in rosbags, which hands it to SQLite as an unquoted URI."""
    return bool(set(str(path)) & set('?#%'))


class Bag:
    """A bag's folder, or one storage file.

    Attributes:
        topics: The type of each topic that has messages.
        counts: How many each has.
        latched: Those that were published as transient local.
        start_ns: When the first message was recorded.
        end_ns: When the last one was.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path).expanduser()
        self.topics: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        self.latched: set[str] = set()
        files = storage_files(self.path)
        if not files:
            raise InputError(f'{path} is not a rosbag2: it has no .db3 or .mcap file')
        self._warn_of_gaps(files)
        spans: list[tuple[int, int, Path, Path]] = []
        errors = []
        for file in files:
            try:
                spans += filter(None, [self._index(file)])
            except InputError as error:
                errors.append(error)
        if not spans:
            raise errors[0] if errors else InputError(f'the bag {path} has no messages')
        for damage in errors:  # A recorder that is killed just after a split leaves such a file.
            _log.warning('Leaving out a part of the bag: %s', damage)
        self.start_ns = min(span[0] for span in spans)
        self.end_ns = max(span[1] for span in spans)
        self._files = [(readable, file) for _, _, readable, file in sorted(spans)]

    def messages(self, topics: Collection[str] | None = None) -> Generator[RawMessage, None, None]:
        """Yield the messages of some topics, or of all, in the order recorded."""
        for readable, file in self._files:
            with _opened(readable, file) as reader:
                wanted = [c for c in reader.connections if topics is None or c.topic in topics]
                for connection, time_ns, data in reader.messages(wanted) if wanted else ():
                    plain = zstd.decompress(data) if data[:4] == _ZSTD else bytes(data)
                    yield RawMessage(connection.topic, connection.msgtype, time_ns, plain)

    def decode(self, raw: RawMessage) -> Any:
        """Deserialise a message of a standard type, or raise `InputError`."""
        try:
            return typestore().deserialize_cdr(raw.data, raw.type)
        except (SerdeError, KeyError) as error:
            raise InputError(f'it is not a valid {raw.type}') from error

    @cached_property
    def _scratch(self) -> Path:
        folder = tempfile.mkdtemp(prefix='ego3d-bag-')
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)

    def _index(self, file: Path) -> tuple[int, int, Path, Path] | None:
        """Take in a file's topics. Return its span, its readable form and itself, unless empty."""
        readable = self._readable(file)
        with _opened(readable, file) as reader:
            for connection in (each for each in reader.connections if each.msgcount):
                self.topics[connection.topic] = connection.msgtype
                self.counts[connection.topic] += connection.msgcount
                if _is_latched(connection.ext):
                    self.latched.add(connection.topic)
            span = reader.start_time, reader.end_time - 1, readable, file
            return span if reader.message_count else None

    def _readable(self, file: Path) -> Path:
        """Return the file, or a temporary form of it that rosbags can open."""
        try:
            if file.suffix == '.zstd':
                stand_in = self._stand_in(file.with_suffix(''))
                with zstd.open(file) as packed, stand_in.open('wb') as plain:
                    shutil.copyfileobj(packed, plain)
            elif was_not_closed(file):
                _log.warning('%s was not closed; reading it as far as it goes', file)
                salvage(file, stand_in := self._stand_in(file))
            elif misread_as_uri(file):
                (stand_in := self._stand_in(file)).symlink_to(file.absolute())
            else:
                return file
        except (zstd.ZstdError, EOFError) as error:
            raise InputError(f'cannot decompress {file}: {error}') from error
        except (OSError, sqlite3.Error) as error:
            raise InputError(f'cannot read {file}: {error}') from error
        return stand_in

    def _stand_in(self, file: Path) -> Path:
        return self._scratch / f'{len(list(self._scratch.iterdir()))}{file.suffix}'

    def _warn_of_gaps(self, files: list[Path]) -> None:
        metadata = self.path / 'metadata.yaml'
        if metadata.is_file():
            listed = re.findall(r'- (.+\.(?:db3|mcap))', metadata.read_text(errors='replace'))
            present = {file.name.removesuffix('.zstd') for file in files}
            for name in {Path(entry.removeprefix('path: ').lstrip('\'"')).name for entry in listed}:
                if name not in present:
                    _log.warning('%s lists %s, which is missing', metadata, name)


def _is_latched(details: object) -> bool:
    return isinstance(details, ConnectionExtRosbag2) and any(
        qos.durability == QosDurability.TRANSIENT_LOCAL for qos in details.offered_qos_profiles
    )


@contextmanager
def _opened(readable: Path, file: Path) -> Iterator[Reader]:
    try:
        with Reader(readable) as reader:
            yield reader
    except Exception as error:  # A damaged file raises whatever SQLite, zstd or struct raises.
        raise InputError(f'cannot read {file}: {str(error).rstrip(".")}') from error
