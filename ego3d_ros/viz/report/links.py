"""Finds the moment, and the object in it, that a piece of evidence points at."""

from collections.abc import Sequence
from dataclasses import dataclass

from ego3d_ros.core.answer import Evidence
from ego3d_ros.core.records import Sighting
from ego3d_ros.core.text_labels import Point
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.viz.birds_eye import spot_in_birds_eye
from ego3d_ros.viz.moment import Moment


@dataclass(frozen=True)
class ReportLink:
    """Where to look.

    Attributes:
        moment: An index.
        spot: Its place in that moment's picture from above, for what that map does not list.
    """

    moment: int
    object_id: str
    spot: Point | None


def link_of(
    evidence: Evidence, moments: Sequence[Moment], reader: MemoryReader
) -> ReportLink | None:
    """Return the link, or `None` if nothing of that agent is shown."""
    object_id = evidence.id if evidence.kind == 'object' else _sighted(evidence, reader)
    time_ns = evidence.end_ns if evidence.end_ns and object_id else evidence.time_ns

    def rank(index: int) -> tuple[bool, bool, int]:
        moment = moments[index]
        things = moment.world.objects if moment.world else ()
        shows_it = any(thing.id == object_id and thing.views for thing in things)
        return moment.record != evidence.id, not shows_it, abs(moment.end_ns - time_ns)

    own = (index for index, moment in enumerate(moments) if moment.agent == evidence.agent)
    if (best := min(own, key=rank, default=None)) is None:
        return None
    world, spot = moments[best].world, None
    if world and evidence.pose and evidence.pose.frame_id == world.frame_id:
        spot = spot_in_birds_eye(world.ego, moments[best].range_m, evidence.pose.pose.position)
    return ReportLink(best, object_id, spot)


def _sighted(evidence: Evidence, reader: MemoryReader) -> str:
    """Return the object of the sighting that an episode is cited for, if it is for one."""
    at_ns = evidence.time_ns
    found = reader.records(Sighting, agents=[evidence.agent], start_ns=at_ns, end_ns=at_ns)
    same = (each for each in found if (each.start_ns, each.text) == (at_ns, evidence.text))
    return next((each.object_id for each in same), '')
