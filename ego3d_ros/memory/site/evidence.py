"""Adds evidence to a site object, and takes it away. However long its stay, it holds little."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ego3d_ros.core.gaussian import fuse
from ego3d_ros.core.site import Miss, Pass, SiteObject
from ego3d_ros.core.stamps import NS_PER_S, to_seconds

GRACE_NS = 30 * NS_PER_S
"""A detector loses a thing for a while now and then. No miss counts this near to a sighting."""
_PAUSE_NS = 60 * NS_PER_S
_LONGEST_NS = 600 * NS_PER_S
"""Of a pass or a miss, each of which an erasure takes whole."""
_MOST_PASSES = 10
_MOST_MISSES = 8
_MOST_MISTAKEN = 3
_MOST_TRACKS = 3


def joined_passes(passes: Sequence[Pass]) -> Pass:
    """Return parts of one pass as one. They share their errors, so it is no more precise."""
    if len(passes) == 1:
        return passes[0]
    in_order = sorted(passes, key=lambda each: each.end_ns)
    best, last = min(reversed(in_order), key=lambda each: each.near_m), in_order[-1]
    start_ns, sides = min(each.start_ns for each in passes), 0
    for each in passes:
        sides |= each.sides
    tracks = dict.fromkeys(track for each in in_order for track in each.tracks)
    return best._replace(
        start_ns=start_ns,
        end_ns=last.end_ns,
        colour=best.colour or last.colour,
        spot=fuse([each.spot for each in passes], least_share=1.0),
        score=max(each.score for each in passes),
        sides=sides,
        seen_s=round(sum(each.seen_s for each in passes), 1),
        chance_s=round(sum(each.chance_s for each in passes), 1),
        far_m=max(each.far_m for each in passes),
        tracks=tuple(tracks)[-_MOST_TRACKS:],
        episode=last.episode,
        appearance=next((each.appearance for each in (best, *passes) if each.appearance), ''),
    )


def with_passes(item: SiteObject, new: Iterable[Pass]) -> SiteObject:
    """Return an object that was also seen in these passes. Giving one twice changes nothing."""
    passes = list(item.passes)
    for view in new:
        own = [each for each in passes if _continues(each, view)]
        if not any(_spans(each, view) for each in own):
            passes = [each for each in passes if each not in own[:1]]
            whole = joined_passes([*own[:1], view])
            passes.append(whole._replace(spot=whole.spot.rounded()))
    passes.sort(key=lambda each: each.start_ns)
    item = replace(item, passes=_thinned(passes))
    return _sorted_out(item, (*item.before, *item.after)) if item.before or item.after else item


def with_miss(item: SiteObject, miss: Miss) -> SiteObject:
    """Return an object that was missed before its first pass or after its last."""
    misses = [*item.before, *item.after]
    for at, known in enumerate(misses):
        if known.agent == miss.agent and known.start_ns <= miss.start_ns <= known.end_ns:
            return item
        if _continues(known, miss):
            misses[at] = min(known, miss, key=lambda each: each.start_ns)._replace(
                end_ns=max(known.end_ns, miss.end_ns),
                exposure_s=round(known.exposure_s + miss.exposure_s, 2),
                sides=known.sides | miss.sides,
            )
            return _sorted_out(item, misses)
    return _sorted_out(item, (*misses, miss))


def merged(one: SiteObject, other: SiteObject) -> SiteObject:
    """Return two objects that turned out to be one, as the first."""
    # A look counts once, whether it missed both or was a chance to detect both.
    own = (*one.before, *one.after)
    more = tuple(e for e in (*other.before, *other.after) if not any(_continues(k, e) for k in own))
    passes, rest = list(one.passes), []
    for view in other.passes:
        if known := next((each for each in passes if _continues(each, view)), None):
            whole = known if _spans(known, view) else joined_passes([known, view])
            lasted_s = to_seconds(whole.end_ns - whole.start_ns)
            passes[passes.index(known)] = whole._replace(
                spot=whole.spot.rounded(),
                seen_s=round(min(known.seen_s + view.seen_s, lasted_s), 1),
                chance_s=max(known.chance_s, view.chance_s),
            )
        else:
            rest.append(view)
    return with_passes(replace(one, passes=tuple(passes), after=one.after + more), rest)


def without(item: SiteObject, is_erased: Callable[[str, int, int], bool]) -> SiteObject | None:
    """Return an object less the evidence of some agents and times; `None` if none saw it else."""
    kept = {
        name: tuple(e for e in getattr(item, name) if not is_erased(e.agent, e.start_ns, e.end_ns))
        for name in ('passes', 'before', 'after', 'mistaken')
    }
    return replace(item, **kept) if kept['passes'] else None  # type: ignore[arg-type]


def _spans(known: Pass, new: Pass) -> bool:
    return known.start_ns <= new.start_ns and new.end_ns <= known.end_ns


def _continues(known: Pass | Miss, new: Pass | Miss) -> bool:
    return (
        known.agent == new.agent
        and max(new.start_ns - known.end_ns, known.start_ns - new.end_ns) <= _PAUSE_NS
        and max(known.end_ns, new.end_ns) - min(known.start_ns, new.start_ns) <= _LONGEST_NS
    )


def _sorted_out(item: SiteObject, misses: Iterable[Miss]) -> SiteObject:
    """File each miss as before, after or mistaken. One that a sighting is near to is dropped."""
    before, after, mistaken = [], [], list(item.mistaken)
    for miss in sorted(misses, key=lambda each: each.start_ns):
        if miss.end_ns < item.first_seen_ns:
            before.append(miss)
        elif miss.start_ns > item.last_seen_ns:
            after.append(miss)
        elif item.first_seen_ns < miss.start_ns and miss.end_ns < item.last_seen_ns:
            mistaken.append(miss)
    return replace(
        item,
        before=tuple(before[-_MOST_MISSES:]),
        after=tuple(_strongest(after)),
        mistaken=tuple(mistaken[-_MOST_MISTAKEN:]),
    )


def _strongest(misses: list[Miss]) -> list[Miss]:
    if len(misses) > _MOST_MISSES:
        misses.remove(min(misses, key=lambda each: each.exposure_s))
    return misses


def _thinned(passes: list[Pass]) -> tuple[Pass, ...]:
    """Keep the first, the nearest, each robot's last, and the others ever sparser with age."""
    described = [each for each in passes if each.appearance]
    if len(described) > 2:
        worst = max(described, key=lambda each: each.near_m)
        passes[passes.index(worst)] = worst._replace(appearance='')
    while len(passes) > _MOST_PASSES:
        nearest = min(range(len(passes)), key=lambda at: (passes[at].near_m, -at))
        needed = {nearest, *{each.agent: at for at, each in enumerate(passes)}.values()}
        now_ns = passes[-1].start_ns
        gaps = {
            at: (passes[at + 1].start_ns - passes[at - 1].start_ns)
            / math.sqrt(now_ns - passes[at].start_ns + 1)
            for at in range(1, len(passes) - 2)
            if at not in needed and not passes[at].appearance
        }
        if not gaps:
            break
        del passes[min(gaps, key=gaps.__getitem__)]
    return tuple(passes)
