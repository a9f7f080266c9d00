"""A moment in a bag, and the command that shows it."""

import os
import shlex
from dataclasses import dataclass

from ego3d_ros.core.records import BagLink
from ego3d_ros.core.stamps import NS_PER_S

_TENTH_NS = NS_PER_S // 10


@dataclass(frozen=True)
class BagMoment:
    """A bag's folder or file, and the seconds from its first message."""

    path: str
    offset_s: float

    @classmethod
    def at(cls, link: BagLink, stamp_ns: int) -> 'BagMoment | None':
        """Return where a stamp of an episode is. It is rounded down, so its images are played."""
        if not link.cues:
            return None
        cue = next((c for c in reversed(link.cues) if c.stamp_ns <= stamp_ns), link.cues[0])
        return cls(cue.path, max(cue.offset_ns + stamp_ns - cue.stamp_ns, 0) // _TENTH_NS / 10)

    @property
    def command(self) -> str:
        """One line for a shell, which plays the bag from here."""
        is_ros1 = self.path.endswith(('.bag', '.bag.active'))
        player, flag = (
            ('rosbag play', '--start') if is_ros1 else ('ros2 bag play', '--start-offset')
        )
        # Older releases of rosbag2 refuse an offset of 0.
        return f'{player} {_quoted(self.path)}' + f' {flag} {self.offset_s}' * (self.offset_s > 0)


def _quoted(path: str) -> str:
    """Spell out what a terminal would obey or hide, so that what is shown can be pasted."""
    if path.isprintable():
        return shlex.quote(path)
    try:
        raw = os.fsencode(path)
    except UnicodeEncodeError:
        raw = path.encode(errors='replace')
    spelt = (chr(b) if 32 <= b < 127 and b not in b"\\'" else f'\\x{b:02x}' for b in raw)
    return f"$'{''.join(spelt)}'"
