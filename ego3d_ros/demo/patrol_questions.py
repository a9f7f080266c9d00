"""Questions about what changed between two patrols, and their true answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

from ego3d_ros.datasets.ground_truth import TrueObject
from ego3d_ros.demo.drive import Drive, in_sight
from ego3d_ros.demo.questions import Case, clock, name_of


@dataclass(frozen=True)
class PatrolTruth:
    """What the annotations say of the things that stand still, and that some robot had in sight.

    Attributes:
        present: At the end of the last drive.
        gone: Since the earlier drives, and `appeared` likewise.
        last_seen_ns: By id.
    """

    present: tuple[TrueObject, ...]
    gone: tuple[TrueObject, ...]
    appeared: tuple[TrueObject, ...]
    last_seen_ns: dict[str, int]

    @classmethod
    def of(cls, drives: Sequence[Drive]) -> 'PatrolTruth':
        """Compare the last drive with the first."""
        seen = {
            thing.id: (thing, frame.map.stamp_ns)
            for drive in drives
            for frame in drive.frames
            for thing in in_sight(frame)
            if not any(thing.velocity or ())
        }
        then, now = ({thing.id for thing in drives[at].last.truth} for at in (0, -1))
        things = [thing for thing, _ in seen.values()]
        return cls(
            present=tuple(each for each in things if each.id in now),
            gone=tuple(each for each in things if each.id not in now),
            appeared=tuple(each for each in things if each.id not in then),
            last_seen_ns={key: stamp_ns for key, (_, stamp_ns) in seen.items()},
        )

    @property
    def objects_text(self) -> str:
        """What is there, in words."""
        return f'{len(self.present)} present: {", ".join(sorted(map(name_of, self.present)))}'

    @property
    def changes_text(self) -> str:
        """What changed, in words."""
        kinds = (('gone', self.gone), ('appeared', self.appeared))
        told = [
            f'{kind}: {name_of(thing)} at ({x:.1f}, {y:.1f})'
            for kind, things in kinds
            for thing in things
            for x, y, _ in [thing.pose.position]
        ]
        return '; '.join(told) or 'nothing in sight changed'


def patrol_cases(truth: PatrolTruth, zone: tzinfo) -> list[Case]:
    """Return the questions to ask the fleet after the second patrol."""
    cases = [Case('What has changed?', truth.changes_text)]
    for thing in truth.gone:
        name, last_seen = name_of(thing), clock(truth.last_seen_ns[thing.id], zone)
        cases += [
            Case(f'Is the {name} still there?', 'No, it has gone'),
            Case(f'When did the {name} leave?', f'{last_seen}, or later: between the patrols'),
            Case(f'Go to the {name}', 'gone, so there is no goal to give'),
        ]
    cars = sum(thing.label == 'car' for thing in truth.present)
    return [*cases, Case('How many cars are on the site?', f'{cars} parked', cars)]
