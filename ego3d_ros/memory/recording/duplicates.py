"""Tells a recording that is played again from what is new."""

from collections.abc import Iterable

from ego3d_ros.core.records import Activity, Episode, Record, Sighting
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.store.reader import MemoryReader

_ECHO_NS = NS_PER_S


def is_echo(reader: MemoryReader, activity: Activity) -> bool:
    """Whether an earlier pass of the recording gave this activity, at nearly the same time."""
    middle_ns = (activity.start_ns + activity.end_ns) // 2
    slack_ns = _ECHO_NS if activity.start_ns == activity.end_ns else 0
    earlier = reader.records(
        Activity,
        agents=[activity.agent],
        labels=[activity.label],
        start_ns=middle_ns - slack_ns,
        end_ns=middle_ns + slack_ns,
    )
    return any((old.source, old.value) == (activity.source, activity.value) for old in earlier)


def is_repeat(reader: MemoryReader, episode: Episode, details: Iterable[Record]) -> bool:
    """Whether an earlier episode had the robot on exactly this path, seeing exactly this."""
    held = reader.records(
        Episode, Sighting, agents=[episode.agent], start_ns=episode.start_ns, end_ns=episode.end_ns
    )
    seen = _seen(details)
    return any(
        (old.start_ns, old.end_ns, old.path) == (episode.start_ns, episode.end_ns, episode.path)
        and _seen(each for each in held if each.episode == old.id) == seen
        for old in held
        if isinstance(old, Episode) and old.id != episode.id
    )


def _seen(records: Iterable[Record]) -> set[object]:
    sightings = (each for each in records if isinstance(each, Sighting))
    return {(s.text, s.start_ns, s.end_ns, s.position, s.path) for s in sightings}
