"""What was in no vocabulary, as found afterwards in the stored views."""

from dataclasses import replace

from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.nouns import ANYTHING, canonical, head_of, is_person, labels_for
from ego3d_ros.core.recall import Scope
from ego3d_ros.core.records import Sighting
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.rows import ViewSighting

_NONE = Notice(
    NoticeCode.BY_APPEARANCE,
    'I searched the stored views by appearance, and none clearly shows one.',
)


def found_by_appearance(
    memory: Memory, noun: str, scope: Scope, place: str, *, is_now: bool
) -> list[Sighting]:
    """Return the first and the last sighting of each thing of a noun that nobody looked for."""
    fitting, unchecked = labels_for(noun, memory.vocabulary)
    if (fitting and not unchecked) or canonical(noun) == ANYTHING or is_person(head_of(noun)):
        return []
    scope = replace(scope, places=())  # That is where the robot was.
    if (noun, scope) not in memory.searched:
        memory.searched[noun, scope] = _search(memory, noun, scope)
    found = [
        each
        for each in memory.searched[noun, scope]
        if scope.span.touches(each.start_ns, each.end_ns)
        and memory.is_in(place, each.position, each.space, each.place)
    ]
    if not (is_now and found):
        return [*found]
    present = {each.object_id: each for each in found if not each.hit.missed_ns}
    if not present:
        raise Refusal('no_data', lacking_since(memory, found[-1]), memory.cite(found[-1:]))
    return [*present.values()]


def lacking_since(memory: Memory, seen: ViewSighting) -> str:
    """Return the sentence on a later view without it, which is too little to call it gone."""
    last, later = (memory.calendar.say(each) for each in (seen.hit.last_ns, seen.hit.missed_ns))
    return f'It may have gone: a view at {last} shows it, and one at {later} does not.'


def _search(memory: Memory, noun: str, scope: Scope) -> list[ViewSighting]:
    try:
        with memory.recall.views() as views:
            if not views.covers(scope):
                return []
            found = views.search(noun, scope, oldest_first=memory.reads_forward)
    except ModelError as error:
        memory.notices.warn(NoticeCode.UNVERIFIED, f'I could not search the stored views: {error}.')
        return []
    if not found.is_whole:
        text = f'There was time to search only {found.searched} of the stored views.'
        memory.notices.warn(NoticeCode.PARTLY_READ, text)
    if not found.is_every_hit:
        memory.notices.warn(NoticeCode.PARTLY_READ, 'There are too many to tell of them all.')
    if found.hits:
        # A long memory is searched from one end, a longer stretch each time.
        memory.notices[:] = [each for each in memory.notices if each != _NONE]
        text = f"Nobody was looking for '{noun}', so this goes by appearance: check the picture."
        memory.notices.warn(NoticeCode.BY_APPEARANCE, text)
    elif not any(memory.searched.values()):
        memory.notices.warn(_NONE.code, _NONE.text)
    return [
        ViewSighting(
            hit=hit,
            id=f'{hit.keyframe}-{number}-{stamp_ns}',
            agent=hit.agent,
            start_ns=stamp_ns,
            end_ns=stamp_ns,
            text=f'{hit.colour} {noun}'.strip(),
            place=(hit.position and memory.places.at(hit.position, hit.space)) or hit.place,
            label=noun,
            position=hit.position,
            space=hit.space,
            object_id=f'{hit.keyframe[-8:]}-{number}',
            colour=hit.colour,
            score=hit.score,
            stddev_m=hit.stddev_m,
            motion='still',
        )
        for number, hit in enumerate(found.hits)
        for stamp_ns in sorted({hit.first_ns, hit.stamp_ns, hit.last_ns})
    ]
