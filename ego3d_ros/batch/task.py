"""What a worker is given, and what it gives back. All of it is pickled on the way."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ego3d_ros.batch.digests import file_digest
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.records import MAX_NAME_CHARS, BagCue, BagLink, Place, record_id
from ego3d_ros.datasets.bag_search import FoundBag
from ego3d_ros.memory.places import Places


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How every bag of a run is mapped.

    Attributes:
        values: The parameters.
        drawn: The places of `places_file`.
        named: The places that have been named in the memory.
    """

    values: Mapping[str, object]
    lidar: bool = False
    frames: int | None = None
    every_s: float = 0.0
    drawn: Places | None = None
    named: tuple[Place, ...] = ()


@dataclass(frozen=True, kw_only=True)
class BagTask:
    """One bag to remember.

    Attributes:
        digests: Of each of its files, in their order.
        given_agent: `agent`, unless that is the default or comes from the bag's path.
    """

    bag: FoundBag
    agent: str
    given_agent: str | None
    digests: tuple[str, ...]
    size_bytes: int
    frames: int = 0

    @classmethod
    def of(cls, bag: FoundBag, agent: str | None, frames: int | None) -> 'BagTask':
        """Read enough of a bag to tell it. `agent` may have `{folder}` and `{bag}` in it."""
        if bag.fault:
            raise InputError(bag.fault)
        try:
            digests = tuple(map(file_digest, bag.files))
            size_bytes = sum(file.stat().st_size for file in bag.files)
        except OSError as error:
            raise InputError(f'cannot read {error.filename}: {error.strerror}') from error
        name = agent_name(agent, bag.path)
        return cls(
            bag=bag,
            agent=name,
            given_agent=name if agent and name == agent.strip() else None,
            digests=digests,
            size_bytes=size_bytes,
            frames=frames or 0,
        )

    @property
    def link(self) -> BagLink:
        """What its episodes say of it, but for their cues."""
        return BagLink(str(self.bag.path), tuple(sorted(self.digests)), frames=self.frames)

    @property
    def seed(self) -> str:
        """What its ids follow from."""
        return record_id('bag', self.agent, sorted(self.digests))


def agent_name(pattern: str | None, bag: Path) -> str:
    """Return the name of a bag's robot, or raise `InputError`."""
    if pattern is None:
        return 'ego'
    if re.search(r'\{(?!folder\}|bag\}).*\}', pattern):
        raise InputError('--agent knows only {folder} and {bag}')
    own = bag.name if bag.is_dir() else bag.stem
    name = pattern.replace('{folder}', bag.parent.name).replace('{bag}', own).strip()
    if not 0 < len(name) <= MAX_NAME_CHARS:
        raise InputError(f'--agent must have from 1 to {MAX_NAME_CHARS} characters')
    return name


@dataclass(frozen=True, kw_only=True)
class MappedBag:
    """A bag's own memory.

    Attributes:
        memory: The SQLite file.
        cues: In order of their stamps.
    """

    memory: bytes = field(repr=False)
    cues: tuple[BagCue, ...]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Failure:
    """Why a bag was not mapped.

    Attributes:
        is_general: It lies in the parameters or the models, so no other bag would fare better.
    """

    reason: str
    is_general: bool = False


Outcome = MappedBag | Failure
