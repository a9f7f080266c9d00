"""What was in no vocabulary, as found afterwards in the stored views."""

from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import ANYTHING, canonical, head_of, is_person, labels_for
from ego3d_ros.core.recall import Scope
from ego3d_ros.core.records import Sighting
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.rows import ViewSighting


def found_by_appearance(memory: Memory, noun: str, scope: Scope, place: str) -> list[Sighting]:
    """Return the things of a noun that nobody was looking for, one sighting each."""
    fitting, unchecked = labels_for(noun, memory.vocabulary)
    if (fitting and not unchecked) or canonical(noun) == ANYTHING or is_person(head_of(noun)):
        return []
    if (noun, scope.agents) not in memory.searched:
        memory.searched[noun, scope.agents] = _search(memory, noun, scope.agents)
    return [
        each
        for each in memory.searched[noun, scope.agents]
        if scope.span.touches(each.start_ns, each.end_ns + 1)
        and memory.is_in(place, each.position, each.space, each.place)
    ]


def _search(memory: Memory, noun: str, agents: tuple[str, ...]) -> list[Sighting]:
    scope = memory.scope(agents=agents)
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
    memory.notices.warn(
        NoticeCode.BY_APPEARANCE,
        f"Nobody was looking for '{noun}', so I searched {found.searched} stored views by "
        f'appearance{": check the picture" if found.hits else ", and none clearly shows one"}.',
    )
    return [
        ViewSighting(
            hit=hit,
            id=f'{hit.keyframe}-{number}',
            agent=hit.agent,
            start_ns=hit.first_ns,
            end_ns=hit.last_ns,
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
    ]
