"""What `ego3d ask`, `console` and `mcp` are pointed at: running nodes, or files."""

import importlib.util
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ego3d_ros.cli.live import needing_ros
from ego3d_ros.core.errors import InputError

if TYPE_CHECKING:
    from ego3d_ros.backend.protocol import Backend
    from ego3d_ros.core.cognitive_map import CognitiveMap
    from ego3d_ros.memory.store.location import Location


@dataclass(frozen=True, kw_only=True)
class Target:
    """The flags that choose it. Making one refuses those that do not go together."""

    live: bool
    namespace: str
    source: Path | None
    map_file: Path | None
    memory: 'Location | None'
    scene: str | None
    lidar: bool
    frames: int | None
    profile: str | None
    no_vlm: bool

    def __post_init__(self) -> None:
        of_source = {'--scene': self.scene, '--lidar': self.lidar, '--frames': self.frames}
        files = {'--source': self.source, '--map': self.map_file, '--memory': self.memory}
        offline = files | of_source | {'--profile': self.profile, '--no-vlm': self.no_vlm}
        for flag in (flag for flag, given in offline.items() if given):
            if self.live:
                raise InputError(f'{flag} does not go with --live: the nodes have their own')
            if flag in of_source and not self.source:
                raise InputError(f'{flag} needs --source')
        if self.namespace and not self.live:
            raise InputError('--namespace needs --live')
        if self.source and self.map_file:
            raise InputError('give either --source or --map, not both')
        if not (self.live or any(files.values())):
            raise InputError('there is nothing to ask: give --source, --map, --memory or --live')

    def open(self, values: Mapping[str, object], *, paced: bool = True) -> 'Backend':
        """Return the backend. A recording begins to play; if `paced`, at its own speed at most."""
        if self.live:
            with needing_ros('--live'):
                from ego3d_ros.ros.clients.live_backend import LiveBackend
            return LiveBackend(self.namespace)

        from ego3d_ros.backend.local import LocalBackend
        from ego3d_ros.backend.player import Player
        from ego3d_ros.pipeline.reasoner import local_vlm

        seen: Player | CognitiveMap | None = self.read_map()
        if self.source:
            from ego3d_ros.cli.sources import check_source
            from ego3d_ros.pipeline.perceiver import build_perceiver

            recording, settings = check_source(self.source, values, self.scene, self.lidar)
            build = partial(build_perceiver, settings)
            seen = Player(recording, build, values, frames=self.frames, paced=paced)
        return LocalBackend(values, seen, self.memory, None if self.no_vlm else local_vlm(values))

    def read_map(self) -> 'CognitiveMap | None':
        """Return the last map of `--map`, if that is given."""
        from ego3d_ros.core.map_json import read_last_map
        from ego3d_ros.memory.store.schema import is_memory

        if self.map_file and is_memory(self.map_file):
            raise InputError(f'{self.map_file} is a memory: give it as --memory')
        return read_last_map(self.map_file) if self.map_file else None


def require_extra(extra: str, module: str) -> None:
    """Say what to install, if an extra's library is missing."""
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f"`ego3d {extra}` needs its extra: pip install 'ego3d_ros[{extra}]', or in a clone "
            f"pip install '.[{extra}]'. For ROS, run deploy/install.py with --with {extra}"
        )
