"""What running a query gives. It is data: sentences, units and options come after it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ego3d_ros.core.answer import Evidence
from ego3d_ros.core.errors import Status
from ego3d_ros.core.pose import StampedPose
from ego3d_ros.core.records import Record
from ego3d_ros.query.sources.rows import Absence, Body
from ego3d_ros.query.units import Estimate


@dataclass(frozen=True, kw_only=True)
class Result:
    """The outcome of one operation.

    Attributes:
        facts: What the sentence tells: anything of `facts`, a `Happening` or an `Absence`.
        value: In the SI `unit`; yes or no is 1 or 0.
        bodies: The objects that it rests on, and `records` the records.
        evidence: Cited in place of those.
        at: The object whose pose is the answer's, unless there is a `pose`.
        words: What an option would have to say, the most telling first.
        agents: The robots that an option would have to name.
        bearing: The direction that an option would have to name, and the viewer's heading.
        choice: Where the query itself says what each option stands for.
    """

    status: Status = 'ok'
    facts: tuple[object, ...] = ()
    value: Estimate | None = None
    unit: str = ''
    bodies: Sequence[Body] = ()
    records: Sequence[Record] = ()
    evidence: tuple[Evidence, ...] = ()
    at: Body | None = None
    pose: StampedPose | None = None
    time_ns: int | None = None
    words: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    bearing: tuple[Estimate, float] | None = None
    choice: int | None = None
    by_vlm: bool = False

    def valued(self, value: Estimate | float, unit: str) -> 'Result':
        """Return it with a value."""
        estimate = value if isinstance(value, Estimate) else Estimate(float(value))
        return replace(self, value=estimate, unit=unit)

    def judged(self, truth: object) -> 'Result':
        """Return it as a yes or a no."""
        return self.valued(bool(truth), 'bool')

    def led_by(self, *facts: object) -> 'Result':
        """Return it with more facts in front."""
        return replace(self, facts=(*facts, *self.facts))


def about(fact: object, *bodies: Body) -> Result:
    """Return a result of one fact, which is about the first of the bodies that it rests on."""
    return Result(facts=(fact,), bodies=bodies, at=bodies[0] if bodies else None)


def nothing(absence: Absence, unit: str = '') -> Result:
    """Return the result of finding no rows. It is zero only if they would have been there."""
    result = Result(status=absence.status if unit else 'not_found', facts=(absence,))
    result = replace(result, records=[absence.gone] if absence.gone else ())
    return result.valued(0, unit) if unit and absence.is_certain else result
