"""The objects that a phrase's noun could mean."""

from dataclasses import dataclass, field, replace

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import ANYTHING, DESCRIPTIVE, LOOK_ALIKES, canonical, head_of, labels_for
from ego3d_ros.query.sources.map.images import Images
from ego3d_ros.query.sources.map.surroundings import Surroundings
from ego3d_ros.query.sources.rows import Body
from ego3d_ros.query.subjects import Selector
from ego3d_ros.query.tokens import tokenise


@dataclass(frozen=True)
class Pool:
    """Candidates, before anything but the noun is tested.

    Attributes:
        unchecked: Words of the noun that the labels neither confirm nor deny.
        possible: Things that the detector only half believes in.
        searched: Whether anything ever looked for this noun.
        glimpsed: The names that only one look by the detector stands for, so that some are missed.
    """

    bodies: list[Body]
    unchecked: tuple[str, ...] = ()
    possible: list[Body] = field(default_factory=list)
    searched: bool = True
    glimpsed: tuple[str, ...] = ()


def pool_for(thing: Selector, around: Surroundings, images: Images) -> Pool:
    """Return the map's objects of a class, or else what the detector finds for its name."""
    if thing.id:
        named = [b for b in around.bodies if tokenise(b.item.id) == tokenise(thing.id)]
        return Pool([body for body in named if labels_for(thing.noun, [body.item.label])[0]])
    if thing.or_nouns:
        nouns = (thing.noun, *thing.or_nouns)
        pools = [pool_for(replace(thing, noun=n, or_nouns=()), around, images) for n in nouns]
        return Pool(
            list({body.item.id: body for pool in pools for body in pool.bodies}.values()),
            tuple(word for pool in pools for word in pool.unchecked),
            [body for pool in pools for body in pool.possible],
            all(pool.searched for pool in pools),
            tuple(name for pool in pools for name in pool.glimpsed),
        )
    labels = {*around.world.vocabulary, *(body.item.label for body in around.bodies)}
    labels, unchecked = labels_for(thing.noun, labels)
    tracked = Pool(_labelled(around, labels), unchecked)
    # That there is no truck does not show that there is no pallet truck.
    if tracked.bodies or (labels and not unchecked) or canonical(thing.noun) == ANYTHING:
        return tracked
    search = images.search(thing.noun)
    if search is None:
        is_covered = labels and head_of(thing.noun) in unchecked  # No car, so no SUV.
        is_plain = labels and DESCRIPTIVE.issuperset(unchecked)
        return Pool([], searched=bool(is_covered or is_plain or not around.world.vocabulary))
    head = head_of(thing.noun)
    alike = images.passing_for(head, look_alikes(thing, around))
    found = list({body.item.id: body for body in (*search.found, *alike)}.values())
    if found:
        warn_not_tracked(thing.noun, around)
    return Pool(
        [replace(b, name=f'the {b.item.colour} {thing.noun}'.replace('  ', ' ')) for b in found],
        unchecked if labels else tuple(thing.noun.removesuffix(head).split()),
        list(search.possible),
        glimpsed=(thing.noun,),
    )


def warn_not_tracked(name: str, around: Surroundings) -> str:
    """Warn that a name is outside the vocabulary, and return the sentence."""
    text = (
        f"'{name}' is not in the vocabulary, so this rests on one look by the detector, which "
        'misses things.'
    )
    around.warn(NoticeCode.NOT_TRACKED, text)
    return text


def look_alikes(thing: Selector, around: Surroundings) -> list[Body]:
    """Return the objects whose label is often given to what the noun names."""
    return _labelled(around, set(LOOK_ALIKES.get(canonical(head_of(thing.noun)), ())))


def _labelled(around: Surroundings, labels: set[str]) -> list[Body]:
    return [body for body in around.bodies if body.item.label in labels]
