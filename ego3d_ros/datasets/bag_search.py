"""Finds the bags in folders, and tells which loose files are one recording."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.datasets.bag import Bag, FileSpan, storage_files
from ego3d_ros.datasets.nuscenes import version_folders

_METADATA = 'metadata.yaml'
_SPLIT = re.compile(r'_\d+\.(db3|mcap|bag)(\.zstd|\.active)?$')
_LONGEST_GAP_NS = 10 * NS_PER_S
"""Between two files of one recording."""


@dataclass(frozen=True, order=True)
class FoundBag:
    """One recording, which may be broken.

    Attributes:
        path: The folder that rosbag2 made for it, or else its first file. It is absolute.
        fault: Why it has no `files`.
    """

    path: Path
    files: tuple[Path, ...] = ()
    fault: str = ''

    @property
    def plays_whole(self) -> bool:
        """Whether `ros2 bag play` takes its folder, and not only each file."""
        return (self.path / _METADATA).is_file()


def find_bags(sources: Iterable[Path]) -> list[FoundBag]:
    """Return the bags at and under some paths, sorted. A path with none is an `InputError`."""
    bags: set[FoundBag] = set()
    for source in sources:
        path = real_path(source)
        if not path.exists():
            raise InputError(f'{source} does not exist')
        if version_folders(path):
            raise InputError(f'{source} is a nuScenes root: map it alone, or use `ego3d convert`')
        if path.is_dir():
            found = list(_under(path, set()))
        else:
            found = [FoundBag(path, (path,))] if storage_files(path) else []
        if not found:
            raise InputError(
                f'{source} is neither a nuScenes root (with v1.0-*/scene.json) '
                'nor a bag (with a .db3, .mcap or .bag file), and has no bag under it'
            )
        bags.update(found)
    return sorted(bags)


def real_path(source: Path) -> Path:
    """Return the path that `find_bags` gives a source. A file keeps its own name."""
    path = source.expanduser()
    path = path.parent if path.name == _METADATA and path.is_file() else path
    if path.is_dir():
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(path.parent), path.name)


def _under(folder: Path, visited: set[Path]) -> Iterator[FoundBag]:
    if folder in visited:
        return
    visited.add(folder)
    try:
        files = storage_files(folder)
        inner = [e for e in sorted(folder.iterdir()) if e.is_dir() and not e.name.startswith('.')]
    except OSError as error:
        yield FoundBag(folder, fault=f'it cannot be read: {error.strerror}')
        return
    if files and _is_one_bag(folder, files):
        yield FoundBag(folder, tuple(files))
    elif files:
        runs = _runs(files) if files[1:] else [files]
        yield from (FoundBag(run[0], tuple(sorted(run))) for run in runs)
    elif _has_bag_metadata(folder):
        yield FoundBag(folder, fault=f'it has a {_METADATA}, and no .db3 or .mcap file')
    for each in inner:
        yield from _under(real_path(each), visited)


def _has_bag_metadata(folder: Path) -> bool:
    try:
        return b'rosbag2_bagfile_information' in (folder / _METADATA).read_bytes()
    except OSError:
        return False


def _is_one_bag(folder: Path, files: Sequence[Path]) -> bool:
    """Whether a folder is rosbag2's, which names its splits after it, and may lack metadata."""
    is_split = all(_SPLIT.sub('', file.name) == folder.name for file in files)
    return is_split or _has_bag_metadata(folder)


def _runs(files: Sequence[Path]) -> list[list[Path]]:
    """Group the files that follow one another, or have different cameras over the same time."""
    spans: dict[Path, FileSpan] = {}
    for file in files:
        try:
            spans |= Bag(file, quiet=True).spans
        except InputError:
            continue
    runs: list[list[Path]] = []
    for file in sorted(spans, key=lambda each: spans[each].start_ns):
        fitting = [run for run in runs if _continues(file, run, spans)]
        if fitting:
            max(fitting, key=lambda run: _are_splits(run[-1], file)).append(file)
        else:
            runs.append([file])
    for file in (each for each in files if each not in spans):
        # A recorder that is killed just after a split leaves a file that cannot be read.
        own = [run for run in runs if run[0] in spans and _are_splits(run[-1], file)]
        if len(own) == 1:
            own[0].append(file)
        else:
            runs.append([file])
    return runs


def _continues(file: Path, run: Sequence[Path], spans: Mapping[Path, FileSpan]) -> bool:
    """One that only follows must be named alike, but for its numbers, or it is another robot's."""
    span = spans[file]
    gap_ns = span.start_ns - max(spans[each].end_ns for each in run)
    is_alike = _letters(file) in map(_letters, run)
    is_near = gap_ns <= (_LONGEST_GAP_NS if is_alike else -1)
    return is_near and not any(span.rivals(spans[each]) for each in run)


def _letters(file: Path) -> str:
    return re.sub(r'\d+', '', file.name.partition('.')[0])


def _are_splits(one: Path, other: Path) -> bool:
    return _SPLIT.sub('', one.name) == _SPLIT.sub('', other.name)
