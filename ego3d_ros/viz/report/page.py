"""Puts moments, timelines and answers on one page, which loads nothing from anywhere."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import partial
from importlib.resources import files

import jinja2

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.memory.site.catalogue import SiteCatalogue
from ego3d_ros.memory.site.pictures import change_pictures
from ego3d_ros.memory.store.location import Location
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.viz.birds_eye import spot_in_birds_eye
from ego3d_ros.viz.moment import Moment, data_uri
from ego3d_ros.viz.overlays import caption, css_colour
from ego3d_ros.viz.report.links import link_of
from ego3d_ros.viz.report.memory_moments import moments_of_memory
from ego3d_ros.viz.report.time_axis import TimeAxis
from ego3d_ros.viz.report.timelines import timeline_of
from ego3d_ros.viz.shapes import range_m

_MOST_CHANGES = 12


@dataclass(frozen=True)
class Asked:
    """A question with its answer, and the true one where that is known."""

    question: str
    answer: Answer
    truth: str = ''


def render_report(
    title: str,
    memory: Location,
    *,
    drawn: Sequence[Moment] = (),
    asked: Sequence[Asked] = (),
    zone: tzinfo,
    most: int = 0,
) -> str:
    """Return the page.

    Args:
        title: What it is a report of.
        memory: Gives the changes, the timelines, and the moments of each agent not in `drawn`.
        drawn: Moments of recordings.
        asked: In the order to show them.
        zone: For the times.
        most: About how many moments to take from the memory, beside those that are cited.
    """
    cited = [item for each in asked for item in (*each.answer.evidence, *each.answer.candidates)]
    with MemoryReader(memory) as reader:
        filmed = {moment.agent for moment in drawn}
        others = [agent for agent in reader.agents() if agent not in filmed]
        recalled = moments_of_memory(
            reader, agents=others, cited=[item.id for item in cited], most=most
        )
        moments = sorted([*drawn, *recalled], key=lambda each: (each.agent, each.start_ns))
        if not moments:
            raise InputError(f'{memory} holds nothing to report')
        agents = sorted({moment.agent for moment in moments})
        timelines = {agent: timeline_of(reader, agent) for agent in agents}
        links = {item: link_of(item, moments, reader) for item in cited}
        span = reader.span() or (moments[0].start_ns, moments[0].end_ns)
        found = SiteCatalogue(reader).changes()
        changes = [(entry, *change_pictures(reader, c)) for entry, c in found[-_MOST_CHANGES:]]
    first_ns = min(span[0], *(moment.start_ns for moment in moments))
    last_ns = max(span[1], *(moment.end_ns for moment in moments))
    bars = (bar for lanes in timelines.values() for lane in lanes.values() for bar in lane)
    spans_ns = [(each.start_ns, each.end_ns) for each in bars]
    spans_ns += [(each.start_ns, each.end_ns) for each in moments]

    templates = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters |= {
        'clock': partial(_clock, zone),
        'along': TimeAxis(spans_ns).percent,
        'jpeg': data_uri,
        'colour': css_colour,
    }
    script = _asset('report.js')
    return templates.from_string(_asset('report.html')).render(
        title=title,
        moments=moments,
        timelines=timelines,
        asked=asked,
        changes=changes,
        change_count=len(found),
        links=links,
        first_ns=first_ns,
        last_ns=last_ns,
        zone=zone,
        listed=_listed,
        style=_asset('report.css'),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return (files('ego3d_ros.viz.report') / 'data' / name).read_text(encoding='utf-8')


def _clock(zone: tzinfo, stamp_ns: int, *, dated: bool = True) -> str:
    when = datetime.fromtimestamp(to_seconds(stamp_ns), zone)
    return f'{when:%Y-%m-%d }' * dated + f'{when:%H:%M:%S}.{when.microsecond // 100_000}'


def _listed(moment: Moment) -> list[dict[str, object]]:
    """Return a moment's objects, nearest first, each with its words and its spot from above."""
    if (world := moment.world) is None:
        return []
    return [
        {
            'thing': thing,
            'words': caption(world, thing),
            'spot': spot_in_birds_eye(world.ego, moment.range_m, thing.position),
        }
        for thing in sorted(world.objects, key=partial(range_m, world))
    ]
