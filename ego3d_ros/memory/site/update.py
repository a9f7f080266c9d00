"""Takes one episode into a site map. Episodes may come in any order, and more than once."""

from collections.abc import Sequence

import numpy as np

from ego3d_ros.core.site import Pass, SiteObject, site_of
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.memory.site import identity
from ego3d_ros.memory.site.association import GATE, Match, associate, colour_cost, squared_distances
from ego3d_ros.memory.site.evidence import joined_passes, merged, with_miss, with_passes
from ego3d_ros.memory.site.exposure import exposure_of
from ego3d_ros.memory.site.misses import Read, missed, seen_leaving, with_other_looks
from ego3d_ros.memory.site.observation import Observation
from ego3d_ros.memory.site.site_map import Disc, EpisodeReach, SiteMap

_USUAL_REACH_M = 45.0
_YOUNG = 4
"""With fewer passes than this, an object may yet turn out to be a ghost or a duplicate."""


def take_in(site: SiteMap, observation: Observation, read: Read) -> None:
    """Update the objects that an episode saw or should have seen. `read` gives other episodes."""
    if not observation.site:
        return
    episode, lines = observation.episode, observation.sightlines
    reach_m = max([_USUAL_REACH_M, *(each.far_m + 10 for each in observation.standing)])
    disc = Disc(observation.site, *lines.centre, lines.radius_m + reach_m)
    before = {each.key: each for each in site.near(disc, episode.start_ns)}
    now = dict(before)

    other_colour = colour_cost(before.values())
    matches = associate(observation.standing, list(before.values()), other_colour)
    seen = _seen(matches, observation, now)
    _correct(seen, now, other_colour)
    for key, item in now.items():
        if observation.moving and (miss := seen_leaving(item, observation)):
            now[key] = with_miss(item, miss)
    unseen = [each for key, each in now.items() if key not in seen and _is_open(each, observation)]
    now.update(missed(unseen, observation, list(now.values())))

    for key in before.keys() - now.keys():
        site.drop(key)
    changed = [each for key, each in now.items() if each is not before.get(key)]
    for item in changed:
        site.put(item)
    _ask_other_episodes(site, changed, before, disc, read, observation)
    site.unsaved_looks[episode.id] = EpisodeReach(
        disc.site, episode.start_ns, episode.id, episode.agent, *lines.centre, lines.radius_m
    )
    _conclude(site, [each.key for each in changed], before)


def _is_open(item: SiteObject, observation: Observation) -> bool:
    """Whether a miss in an episode would say anything new."""
    episode = observation.episode
    is_earlier = item.open_ns < episode.start_ns < item.first_seen_ns
    return is_earlier or item.last_seen_ns < episode.end_ns


def _seen(matches: list[Match], observation: Observation, now: dict[str, SiteObject]) -> set[str]:
    """Give each matched object its pass, and return their keys."""
    if not matches:
        return set()
    space, wholes = observation.episode.space, [joined_passes(each.passes) for each in matches]
    items = [
        match.object or SiteObject(key=identity.key_of(whole), space=space, passes=(whole,))
        for match, whole in zip(matches, wholes, strict=True)
    ]
    now.update((each.key, each) for each in items)
    views = _rated(matches, wholes, items, observation, list(now.values()))
    for match, item, view in zip(matches, items, views, strict=True):
        bare = match.object or SiteObject(key=item.key, space=space, passes=())
        now[item.key] = identity.without_early_glimpses(with_passes(bare, [view]))
    return {each.key for each in items}


def _rated(
    matches: list[Match],
    wholes: list[Pass],
    items: list[SiteObject],
    observation: Observation,
    around: list[SiteObject],
) -> list[Pass]:
    """Return passes with the sides that they saw from, and how much of the time they did."""
    lines = observation.sightlines
    is_seen = np.zeros((len(lines.stamps_ns), len(items)), dtype=bool)
    for column, match in enumerate(matches):
        for view in match.passes:
            first, last = lines.stamps_ns.searchsorted((view.start_ns, view.end_ns + 1))
            is_seen[min(first, max(last - 1, 0)) : max(last, 1), column] = True
    exposure = exposure_of(items, observation, around, ~is_seen)
    # Going by with no camera on it shows the way there to be open, as driving back would.
    is_open = is_seen | (exposure.is_near & (exposure.rays.facing == 0))
    sides = np.bitwise_or.reduce(exposure.rays.side * is_open, axis=0).tolist()
    unseen_s = exposure.seconds.sum(axis=0).tolist()
    dwelt_s = (lines.dwell_s @ is_seen).tolist()
    views = []
    for at, (match, whole) in enumerate(zip(matches, wholes, strict=True)):
        lasted_s = to_seconds(sum(each.end_ns - each.start_ns for each in match.passes))
        seen_s = round(min(dwelt_s[at], lasted_s), 1)
        chance_s = round(seen_s + unseen_s[at], 1)
        views.append(whole._replace(sides=sides[at], seen_s=seen_s, chance_s=chance_s))
    return views


def _correct(seen: set[str], now: dict[str, SiteObject], other_colour: float) -> None:
    """Split the objects that were seen and are two, and merge those that are one with another."""
    for key in sorted(seen):
        if stays := identity.replaced(now[key], other_colour):
            now.update((each.key, each) for each in stays)
            seen.add(stays[1].key)
    rows, keys = sorted(seen), list(now)
    if all(len(each.passes) >= _YOUNG for each in now.values()):
        return
    distances = squared_distances([now[k].spot for k in rows], [now[k].spot for k in keys])
    for row, column in np.argwhere(distances < GATE).tolist():
        pair = {rows[row], keys[column]}
        if len(pair) == 2 and pair <= now.keys() and min(len(now[k].passes) for k in pair) < _YOUNG:
            one, other = sorted((now[key] for key in pair), key=_seniority)
            if identity.is_part(one, other):
                one, other = other, one
            if identity.are_duplicates(one, other):
                now[one.key] = identity.without_early_glimpses(merged(one, now.pop(other.key)))
                seen.add(one.key)


def _seniority(item: SiteObject) -> tuple[bool, int, str]:
    return not item.is_confirmed, item.first_seen_ns, item.key


def _ask_other_episodes(
    site: SiteMap,
    changed: Sequence[SiteObject],
    before: dict[str, SiteObject],
    disc: Disc,
    read: Read,
    observation: Observation,
) -> None:
    """Find out whether what is new was missed earlier, and, if this episode is late, later."""

    def is_new(item: SiteObject, edge: str) -> bool:
        old = before.get(item.key)
        return not (old and old.is_confirmed and getattr(old, edge) == getattr(item, edge))

    confirmed = [each.key for each in changed if each.is_confirmed]
    for later, edge in ((False, 'first_seen_ns'), (True, 'last_seen_ns')):
        items = [each for key in confirmed if (each := site.unsaved[key]) and is_new(each, edge)]
        for item in with_other_looks(site, items, disc, read, later=later) if items else ():
            site.put(item)


def _conclude(site: SiteMap, keys: Sequence[str], before: dict[str, SiteObject]) -> None:
    """Drop the ghosts, and link what has gone to where it has turned up."""
    left = {t for each in before.values() if each.after for t in each.latest.tracks}
    for key in keys:
        item, old = site.unsaved[key], before.get(key)
        if item is None:
            continue
        if not item.is_confirmed:
            if item.found_gone:
                site.drop(key)
            continue
        is_news = not old or (old.is_confirmed, old.gone_ns) != (True, item.gone_ns)
        if is_news and (item.found_gone or item.found_empty or left & set(item.passes[0].tracks)):
            _link(site, item)


def _link(site: SiteMap, item: SiteObject) -> None:
    own = site_of(item.space, item.latest.agent)
    since_ns = min(item.first_seen_ns - identity.MOVE_NS, item.last_seen_ns)
    others = [
        each
        for each in site.objects([item.label], since_ns=since_ns)
        if site_of(each.space, each.latest.agent) == own
    ]
    for other in reversed(others):
        for old, new in ((item, other), (other, item)):
            if identity.is_move(old, new, others):
                for stay in identity.as_moved(old, new):
                    site.put(stay)
                return
