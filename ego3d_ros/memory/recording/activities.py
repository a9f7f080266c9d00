"""Turns reports of charging and running actions into intervals."""

from dataclasses import dataclass, replace

from ego3d_ros.core.records import Activity, record_id
from ego3d_ros.core.stamps import DAY_NS


@dataclass
class _State:
    piece: Activity
    reached_ns: int


class Ongoing:
    """One agent's states that have begun and not ended, cut into pieces as time passes."""

    def __init__(self, piece_ns: int) -> None:
        """Cut at each multiple of `piece_ns`."""
        self._piece_ns = piece_ns
        self._states: dict[tuple[str, str], _State] = {}

    def report(self, activity: Activity, active: bool) -> list[Activity]:
        """Note that a state holds at the activity's start, or no longer; return finished pieces."""
        key, now_ns = (activity.label, activity.source), activity.start_ns
        # Reports arrive a little out of order. Beyond that, the clock has been set back.
        rewound = any(now_ns < state.reached_ns - self._piece_ns for state in self._states.values())
        done = self.end() if rewound else self.advance(now_ns)
        if active:
            self._states.setdefault(key, _State(activity, now_ns))
        elif key in self._states:
            done += _cut(self._states.pop(key), now_ns)
        return done

    def advance(self, now_ns: int) -> list[Activity]:
        """Return the pieces that are complete by now."""
        if any(now_ns > state.reached_ns + DAY_NS for state in self._states.values()):
            return self.end()
        done = []
        for state in self._states.values():
            state.reached_ns = max(state.reached_ns, now_ns)
            first_ns = (state.piece.start_ns // self._piece_ns + 1) * self._piece_ns
            for edge_ns in range(first_ns, now_ns + 1, self._piece_ns):
                done += _cut(state, edge_ns)
        return done

    def unfinished(self) -> list[Activity]:
        """Return each piece in progress as far as it has got, without cutting it."""
        return [
            piece
            for state in self._states.values()
            for piece in _cut(replace(state), state.reached_ns)
        ]

    def end(self) -> list[Activity]:
        """End every state where it has got to, because time has jumped."""
        done = self.flush()
        self._states.clear()
        return done

    def flush(self) -> list[Activity]:
        """Return every piece so far. The states go on."""
        return [piece for state in self._states.values() for piece in _cut(state, state.reached_ns)]


def identified(activity: Activity, store: str) -> Activity:
    """Return the activity with its id. Robots that share a name do not share a `store`."""
    parts = activity.agent, activity.label, activity.source, activity.value, activity.start_ns
    return replace(activity, id=record_id(store, *parts))


def _cut(state: _State, end_ns: int) -> list[Activity]:
    piece, state.piece = state.piece, replace(state.piece, start_ns=end_ns, end_ns=end_ns)
    return [replace(piece, end_ns=end_ns)] if end_ns > piece.start_ns else []
