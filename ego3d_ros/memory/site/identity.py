"""Corrects which stays are of one thing: duplicates, replacements and moves."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile

from ego3d_ros.core.colours import colour_match
from ego3d_ros.core.records import record_id
from ego3d_ros.core.site import Miss, Origin, Pass, SiteObject
from ego3d_ros.core.stamps import DAY_NS, NS_PER_S
from ego3d_ros.memory.site.appearance import SAME, likeness
from ego3d_ros.memory.site.association import (
    GATE,
    TRUSTED_COLOUR,
    are_in_one_spot,
    are_simultaneous,
    colour_gap,
    is_glimpse,
    is_vaguer,
    kind_cost,
)

MOVE_NS = DAY_NS
"""What turns up later than this after it was found gone is not taken to have moved."""
_DUPLICATE_GATE = 0.6 * GATE
_FITS_FROM, _PART_WITHIN = 1.5, 0.6
"""In lengths of a thing: the range from which an image holds it all, and how far off an end is."""
_TRACK_NS = 1800 * NS_PER_S
_DISTINCT = 0.03
"""How much more alike a thing's two stays must be than either is to any other object."""
_SURELY_S = 60.0
_OTHER_LIGHT_NS = 600 * NS_PER_S
_BY_NIGHT = ('', 'black', 'grey')


def key_of(view: Pass) -> str:
    """Return the key of the stay that a pass begins, which is the same in every copy."""
    return 's' + record_id(view.episode, view.tracks[0], view.start_ns)[:10]


def are_duplicates(one: SiteObject, other: SiteObject) -> bool:
    """Whether better positions have shown two objects to be one."""
    cost = kind_cost(one.label, other.label) + 3 * colour_gap(one.colour, other.colour)
    cost += one.spot.squared_distance(other.spot)
    # If they were seen by turns, each was missed only because the other was taken for it.
    is_by_turns = max(one.first_seen_ns, other.first_seen_ns) < min(
        one.last_seen_ns, other.last_seen_ns
    )
    if cost > (GATE if is_by_turns else _DUPLICATE_GATE) or one.origin or other.origin:
        return False
    if not is_by_turns and any(
        a.gone_ns <= b.last_seen_ns or a.open_ns >= b.first_seen_ns
        for a, b in ((one, other), (other, one))
    ):
        return False
    if are_in_one_spot(one.spot, other.spot, one.best.size) or is_part(other, one):
        return True
    return not any(are_simultaneous(a, b) for a in one.passes for b in other.passes)


def is_part(item: SiteObject, whole: SiteObject) -> bool:
    """Whether an object is one end of another, which was too near to fit in one image.

    Each camera then gives its end a track, and the spare one ends as the robot draws away.
    """
    view, length_m = item.latest, max((whole.best.size or (0.0, 0.0))[:2])
    if len(item.passes) > 1 or (item.label, item.colour) != (whole.label, whole.colour):
        return False
    return math.dist(item.spot[:2], whole.spot[:2]) < _PART_WITHIN * length_m and any(
        are_simultaneous(view, each)
        and view.far_m < min(_FITS_FROM * length_m, each.far_m / 2)
        and view.seen_s < each.seen_s
        for each in whole.passes
    )


def without_early_glimpses(item: SiteObject) -> SiteObject:
    """Return an object less the first passes that were far glimpses, maybe of something else.

    They would date it, and overrule the clear looks that found its spot empty. The misses that
    went with them were of another spot.
    """
    passes = tuple(dropwhile(lambda e: is_glimpse(e) and is_vaguer(e, item.spot), item.passes))
    if len(passes) in (0, len(item.passes)):
        return item
    return replace(item, passes=passes, before=(), mistaken=())


def replaced(item: SiteObject, other_colour: float) -> tuple[SiteObject, SiteObject] | None:
    """Return two stays, if a robot now finds another colour where it always found one."""
    needed = 1 if other_colour >= TRUSTED_COLOUR else 2
    old, new = item.passes[:-needed], item.passes[-needed:]
    if len(old) < 2 or new[0].colour != new[-1].colour or new[0].colour in _BY_NIGHT:
        return None
    # Passes that are minutes apart share their light, and so their wrong colour.
    if needed > 1 and any(e[-1].start_ns - e[0].end_ns < _OTHER_LIGHT_NS for e in (old, new)):
        return None
    was, last = old[-1].colour, max(old, key=lambda each: each.end_ns)
    if was in _BY_NIGHT or colour_match(was, new[0].colour) or last.end_ns >= new[0].start_ns:
        return None
    if {each.colour for each in old} != {was} or new[0].agent not in {e.agent for e in old}:
        return None

    def miss(view: Pass, stamp_ns: int) -> tuple[Miss]:
        return (Miss(view.agent, stamp_ns, stamp_ns, _SURELY_S, view.sides, view.episode),)

    return (
        replace(item, passes=old, after=miss(new[0], new[0].start_ns)),
        SiteObject(
            key=key_of(new[0]), space=item.space, passes=new, before=miss(last, last.end_ns)
        ),
    )


def is_move(old: SiteObject, new: SiteObject, others: Sequence[SiteObject]) -> bool:
    """Whether there is evidence that one thing made both stays, among `others` of its label.

    It was tracked from the one to the other, or looks the same in both and like nothing else.
    """
    if old.moved_to or new.origin or not old.found_gone or old.label != new.label:
        return False
    if not old.last_seen_ns <= new.first_seen_ns < old.gone_ns + MOVE_NS or old.key == new.key:
        return False
    if old.spot.squared_distance(new.spot) < GATE:
        return False
    last, first = old.latest, new.passes[0]
    is_soon = last.agent == first.agent and first.start_ns - last.end_ns < _TRACK_NS
    if is_soon and not set(last.tracks).isdisjoint(first.tracks):
        return True
    cosine = likeness(old.appearance, new.appearance)
    if cosine is None or cosine < SAME or colour_gap(old.colour, new.colour) == 1:
        return False
    if not new.found_empty or new.found_empty.end_ns > old.gone_ns:
        return False
    rivals = (
        likeness(own.appearance, other.appearance)
        for other in others
        if other.id not in (old.id, new.id)
        for own in (old, new)
    )
    return all(rival is not None and rival < cosine - _DISTINCT for rival in rivals)


def as_moved(old: SiteObject, new: SiteObject) -> tuple[SiteObject, SiteObject]:
    """Return two stays, linked."""
    origin = Origin(old.key, old.id, old.position, old.last_seen_ns)
    return replace(old, moved_to=new.key), replace(new, origin=origin)
