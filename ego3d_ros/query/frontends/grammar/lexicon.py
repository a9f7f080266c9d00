"""The names that a map and a memory add to the grammar's own words."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timezone
from functools import cached_property, lru_cache

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.nouns import plural, singular
from ego3d_ros.core.recall import Contents
from ego3d_ros.core.stamps import FIRST_DATED_NS
from ego3d_ros.memory.search.words import words_of
from ego3d_ros.query.calendar import Calendar
from ego3d_ros.query.tokens import tokenise

_NO_CALENDAR = Calendar(timezone.utc, FIRST_DATED_NS, FIRST_DATED_NS)


@dataclass(frozen=True, kw_only=True)
class Lexicon:
    """What a question may name, and what its times are counted from.

    Attributes:
        labels: In the singular, as the tokeniser spells them.
        asker: The robot that "I" is, if that is known.
        day: The day that the question names, for its times of day that name none.
        is_used: Whether some record has a word, which is then no slip.
    """

    labels: frozenset[str] = frozenset()
    cameras: frozenset[str] = frozenset()
    agents: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    asker: str = ''
    calendar: Calendar = _NO_CALENDAR
    day: date | None = None
    is_used: Callable[[str], bool] = lambda _: False

    @classmethod
    def of(cls, world: CognitiveMap | None, contents: Contents | None = None) -> 'Lexicon':
        """Collect the names of a map and a memory."""
        objects = world.objects if world else ()
        labels = {item.label for item in objects}.union(world.vocabulary if world else ())
        cameras = {view.camera for item in objects for view in item.views}
        return cls(
            labels=frozenset(map(_spelt, labels.union(contents.labels if contents else ()))),
            cameras=frozenset(
                cameras.union(each.name for each in (world.cameras if world else ()))
            ),
            agents=contents.agents if contents else (),
            places=contents.places if contents else (),
            asker=world.agent if world else '',
        )

    @cached_property
    def words(self) -> tuple[str, ...]:
        """Every word of its names."""
        labels = sorted(self.labels)
        names = (*labels, *map(plural, labels), *sorted(self.cameras), *self.agents, *self.places)
        return tuple(word for name in names for word in words_of(name))

    @cached_property
    def agent_keys(self) -> dict[str, str]:
        """Each agent by its `squeezed` name."""
        return {squeezed(name): name for name in (*self.agents, self.asker) if name}

    @cached_property
    def place_keys(self) -> dict[str, str]:
        """Each place by its `squeezed` name, also as the tokeniser reads it: "R&D" has an "and"."""
        bare = {name: name.lower().removeprefix('the ') for name in self.places}
        read = {squeezed(''.join(tokenise(f'at {said}')[1:])): name for name, said in bare.items()}
        return read | {squeezed(said): name for name, said in bare.items()}


@lru_cache(maxsize=4096)
def _spelt(label: str) -> str:
    return singular(' '.join(tokenise(label.replace('_', ' '))))


def squeezed(name: str) -> str:
    """Return only the letters and digits of a name, so that `robot_b` is "Robot B" too."""
    return ''.join(filter(str.isalnum, unicodedata.normalize('NFKC', name).lower()))
