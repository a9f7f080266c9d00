"""What has appeared on the site, gone from it or been moved."""

from dataclasses import replace

from ego3d_ros.core.answer import Evidence
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import ANYTHING, canonical, labels_for
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.records import Episode, Summary
from ego3d_ros.core.site import SiteChange, SiteObject, changes_of
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.query import facts, ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.named_places import has_looked_at, require_place
from ego3d_ros.query.sources.records.poses import NO_FRAME
from ego3d_ros.query.sources.records.site_objects import as_sighting, is_current
from ego3d_ros.query.sources.rows import SiteSighting
from ego3d_ros.query.subjects import Selector, Time

_TOLD = 6
_PICTURED = 3
_ONE_VISIT_NS = 600 * NS_PER_S


def changes(context: Context, query: ir.Changes) -> Result:
    """Tell the changes that were found out in a time, the latest first."""
    source, thing = context.records, query.subject
    memory, span = source.memory, source.windows(thing.time or Time()).hull
    require_place(memory, thing.place)
    with memory.aside():
        stays = source.site_stays(replace(thing, place=''), span.start_ns)
    source.require_checked(strictly=True)
    stays = [e for e in stays if not e.space.map_id or is_current(memory, e.space, e.agent)]
    here = [e for e in stays if memory.is_in(thing.place, e.position, e.space, e.place)]
    left = [e for e in stays if _came_from(memory, e.item, thing.place)]
    by_key = {each.item.key: each for each in (*here, *left)}
    keys_here = {each.item.key for each in here}
    found = [
        change
        for change in reversed(_of_kinds([each.item for each in by_key.values()], query))
        if change.earliest_ns < span.end_ns and change.latest_ns >= span.start_ns
        if _is_wanted(change, query, change.object.key in keys_here)
    ]
    if query.lately and found:
        others = memory.site.objects(since_ns=span.start_ns, deadline=memory.deadline)
        found = [each for each in memory.in_time(found) if _is_of_last_look(each, others)]
    is_watch = query.standing and span.start_ns > ALWAYS.start_ns
    if query.standing and not is_watch:
        found = _not_back(found, here)
    later = [each for each in found if each.latest_ns >= span.end_ns]
    found = context.changes = found[len(later) :]
    if later and not is_watch:
        text = 'I cannot tell whether what was found out afterwards happened in that time.'
        context.notices.warn(NoticeCode.UNVERIFIED, text)
        if not found:
            return Result(
                status='no_data',
                facts=_told(memory, later, by_key),
                evidence=_evidence(memory, later, by_key),
            )
    if not found:
        _require_comparison(memory, thing, None if is_watch else span)
        if not is_watch:
            source.outages.require_sight(replace(thing, time=thing.time or Time()))
    told = _told(memory, found, by_key)
    unchecked = sum(e.end_ns < span.start_ns and not e.item.after for e in here)
    if unchecked and not is_watch:
        text = f'Nobody has looked again at {unchecked} of the things there.'
        context.notices.warn(NoticeCode.NOT_IN_VIEW, text)
    result = Result(
        facts=(facts.ChangeCount(len(found), len(told), thing, span), *told),
        evidence=_evidence(memory, found, by_key),
        time_ns=found[0].latest_ns if found else None,
        pose=next(
            (memory.pose_of(by_key[c.object.key]) for c in found[:1] if not c.object.found_gone),
            None,
        ),
        words=tuple(f'{c.object.colour} {c.object.label}' for c in found[:_TOLD]),
    )
    return result.judged(found) if query.whether else result.valued(len(found), 'count')


def _told(
    memory: Memory, found: list[SiteChange], stays: dict[str, SiteSighting]
) -> tuple[facts.Changed, ...]:
    return tuple(
        facts.Changed(each, stays[each.object.key], _origin_place(memory, each.object))
        for each in found[:_TOLD]
    )


def _not_back(found: list[SiteChange], stays: list[SiteSighting]) -> list[SiteChange]:
    """Leave out the going of a thing, if one just like it has come since and is still there."""
    come = [
        e.item for e in stays if not e.item.found_gone and (e.item.found_empty or e.item.origin)
    ]
    kept = []
    for change in found:
        old = change.object
        alike = (
            each
            for each in come
            if (each.label, each.colour) == (old.label, old.colour)
            and each.first_seen_ns > old.last_seen_ns
        )
        if change.kind == 'gone' and (back := next(alike, None)):
            come.remove(back)
        else:
            kept.append(change)
    return kept


def _of_kinds(items: list[SiteObject], query: ir.Changes) -> list[SiteChange]:
    found = changes_of(items)
    if 'found' in query.kinds:
        unheralded = (each for each in items if not (each.origin or each.found_empty))
        found += (SiteChange('appeared', each, 0, each.first_seen_ns) for each in unheralded)
    return sorted(found, key=lambda change: change.latest_ns)


def _is_wanted(change: SiteChange, query: ir.Changes, is_here: bool) -> bool:
    item, place = change.object, query.subject.place
    kinds = {change.kind}
    if change.kind == 'moved' and place:  # Into a place or out of it, it came or went.
        kinds |= {'appeared'} if is_here else {'gone'}
    elif not is_here:
        return False
    wanted = set(query.kinds)
    if change.kind == 'moved' and not is_here and 'found' in wanted:
        return False
    if query.standing and change.kind != 'gone' and is_here and item.found_gone:
        return False
    return not wanted or bool(kinds & wanted) or not change.earliest_ns


def _is_of_last_look(change: SiteChange, others: list[SiteObject]) -> bool:
    """Once a thing is surely gone its spot is checked no more, so its neighbours must tell."""
    item, until_ns = change.object, change.latest_ns + _ONE_VISIT_NS
    if max([item.last_seen_ns, *(miss.end_ns for miss in item.after)]) > until_ns:
        return False
    return change.kind != 'gone' or not any(
        each.last_seen_ns > until_ns
        and each.space.matches(item.space)
        and max(abs(each.spot.x - item.spot.x), abs(each.spot.y - item.spot.y))
        < item.best.near_m + 10
        for each in others
    )


def _came_from(memory: Memory, item: SiteObject, place: str) -> bool:
    return item.origin is not None and memory.is_in(place, item.origin.position, item.space, '')


def _origin_place(memory: Memory, item: SiteObject) -> str:
    return memory.places.at(item.origin.position, item.space) if item.origin else ''


def _require_comparison(memory: Memory, thing: Selector, span: Span | None) -> None:
    """Refuse to say that nothing changed, if no change could have been found in a span, or ever."""
    if canonical(thing.noun) != ANYTHING and not labels_for(thing.noun, memory.vocabulary)[0]:
        raise Refusal('no_data', f"No robot is looking for '{thing.noun}': it is in no vocabulary.")
    lasts = memory.last_episodes(memory.agents_of(thing), ALWAYS)
    spaces = [each.space for each in lasts if each]
    if not spaces and not memory.contents.labels:
        raise Refusal('no_data', 'No robot has recorded a map, so there is nothing to compare.')
    if thing.place and not has_looked_at(memory, thing.place, span or ALWAYS):
        when = memory.calendar.say_span(span or ALWAYS)
        raise Refusal('no_data', f'No robot has looked at {thing.place} {when}'.rstrip() + '.')
    if span is None:
        return
    if not any(memory.newest(a, span, Episode, Summary) for a in memory.agents_of(thing)):
        raise Refusal('no_data', f'No robot has looked {memory.calendar.say_span(span)}.')
    if spaces and not any(each.map_id for each in spaces):
        text = f'Changes between runs cannot be found: {NO_FRAME}.'
        firsts = memory.recall.records(Episode, scope=memory.scope(), limit=1)
        if not all(e.space.epoch and e.space in spaces for e in firsts):
            raise Refusal('no_data', text)


def _evidence(
    memory: Memory, found: list[SiteChange], stays: dict[str, SiteSighting]
) -> tuple[Evidence, ...]:
    """Return a before and an after for each change, with pictures for the first few."""
    evidence = []
    for rank, change in enumerate(found[: max(memory.limit // 2, 1)]):
        stay = stays[change.object.key]
        sides = {
            'before': _before(memory, change, stay),
            'after': replace(stay, agent=change.finder),
        }
        pictures = memory.recall.change_pictures(change) if rank < _PICTURED else (b'', b'')
        stamps_ns = change.earliest_ns, change.latest_ns
        item = change.object
        looks = {each.episode for kind in (item.passes, item.before, item.after) for each in kind}
        for (side, seen), stamp_ns, jpeg in zip(sides.items(), stamps_ns, pictures, strict=True):
            if stamp_ns and seen:
                evidence.append(
                    Evidence(
                        kind='episode',
                        id=f'{stay.id} {change.kind} {side}',
                        agent=seen.agent,
                        time_ns=stamp_ns,
                        text=f'{side.capitalize()}: {seen.text}, {change.kind}',
                        place=seen.place,
                        pose=memory.pose_of(seen),
                        thumbnail=jpeg,
                        bag=memory.bag_moment(seen.agent, stamp_ns, looks),
                    )
                )
    return tuple(evidence)


def _before(memory: Memory, change: SiteChange, stay: SiteSighting) -> SiteSighting | None:
    """Return where the look at `earliest_ns` was, and whose."""
    item = change.object
    if change.kind == 'gone':
        return stay
    if item.origin:
        earlier = memory.site.with_keys([item.origin.key])
        return as_sighting(memory, earlier[0]) if earlier else None
    return item.found_empty and replace(stay, agent=item.found_empty.agent)
