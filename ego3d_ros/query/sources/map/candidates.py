"""The objects that a phrase's noun could mean."""

from dataclasses import dataclass, field, replace

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.query.nouns import LOOK_ALIKES, canonical, is_a, may_be_a
from ego3d_ros.query.sources.map.images import Looker
from ego3d_ros.query.sources.map.surroundings import Body, Surroundings
from ego3d_ros.query.subjects import Thing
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


def pool_for(thing: Thing, around: Surroundings, looker: Looker) -> Pool:
    """Return the map's objects of a class, or else what the detector finds for its name."""
    if thing.id:
        named = [b for b in around.bodies if ' '.join(tokenise(b.item.id)) == thing.id]
        return Pool([body for body in named if is_a(body.item.label, thing.noun)])
    if thing.other_nouns:
        nouns = (thing.noun, *thing.other_nouns)
        pools = [pool_for(replace(thing, noun=n, other_nouns=()), around, looker) for n in nouns]
        return Pool(
            list({body.item.id: body for pool in pools for body in pool.bodies}.values()),
            tuple(word for pool in pools for word in pool.unchecked),
            [body for pool in pools for body in pool.possible],
            all(pool.searched for pool in pools),
            tuple(name for pool in pools for name in pool.glimpsed),
        )
    tracked = _tracked(thing, around)
    # That there is no truck does not show that there is no pallet truck.
    if tracked and (tracked.bodies or not tracked.unchecked):
        return tracked
    search = looker.search(thing.name)
    if search is None:
        return tracked or Pool([], searched=not around.world.vocabulary)
    alike = looker.passing_for(thing.noun, look_alikes(thing, around))
    found = list({body.item.id: body for body in (*search.found, *alike)}.values())
    if found:
        warn_not_tracked(thing.name, around)
    return Pool(
        [
            replace(body, name=f'the {body.item.colour} {thing.name}'.replace('  ', ' '))
            for body in found
        ],
        tracked.unchecked if tracked else thing.kind,
        list(search.possible),
        glimpsed=(thing.name,),
    )


def _tracked(thing: Thing, around: Surroundings) -> Pool | None:
    """Return the objects of the labels that a noun could mean, if there is such a label."""
    labels = {*around.world.vocabulary, *(body.item.label for body in around.bodies)}
    for start in range(len(thing.kind) + 1):
        name = ' '.join((*thing.kind[start:], thing.noun))
        if fitting := {label for label in labels if is_a(label, name)}:
            return Pool(_labelled(around, fitting), thing.kind[:start])
    if fitting := {label for label in labels if may_be_a(label, thing.noun)}:
        return Pool(_labelled(around, fitting), (*thing.kind, thing.noun))
    return None


def warn_not_tracked(name: str, around: Surroundings) -> str:
    """Warn that a name is outside the vocabulary, and return the sentence."""
    text = (
        f"'{name}' is not in the vocabulary, so this rests on one look by the detector, which "
        'misses things.'
    )
    around.warn(NoticeCode.NOT_TRACKED, text)
    return text


def look_alikes(thing: Thing, around: Surroundings) -> list[Body]:
    """Return the objects whose label is often given to what the noun names."""
    return _labelled(around, set(LOOK_ALIKES.get(canonical(thing.noun), ())))


def _labelled(around: Surroundings, labels: set[str]) -> list[Body]:
    return [body for body in around.bodies if body.item.label in labels]
