"""Seeded questions about a simulated day. Their truth comes from the simulator's own arrays."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timezone

import numpy as np

from ego3d_benchmarks.simulators.depot import PLACES, STEP_S, THINGS, FleetDay
from ego3d_ros.core.answer import Answer
from ego3d_ros.core.arrays import Bools
from ego3d_ros.core.stamps import NS_PER_S

_STEPS_AN_HOUR = 3600 // STEP_S
_SLACK_NS = STEP_S * NS_PER_S
_SLACK_M = 1.0
_ATTEMPTS = 200


@dataclass(frozen=True)
class FleetQuestion:
    """A question, and the test of an answer. `asker` is whose last map goes with it."""

    text: str
    is_right: Callable[[Answer], bool]
    options: tuple[str, ...] = ()
    asker: str = ''


def _starts(flags: Bools) -> list[int]:
    return [int(step) for step in np.flatnonzero(np.diff(flags, prepend=False) & flags)]


def _is_value(truth: float, slack: float = 0.0) -> Callable[[Answer], bool]:
    return lambda answer: answer.value is not None and abs(answer.value - truth) <= slack


def _is_choice(index: int) -> Callable[[Answer], bool]:
    return lambda answer: answer.choice == index


class _Draw:
    """One random robot, thing, place and time. A method gives `None` if they have no answer."""

    def __init__(self, day: FleetDay, generator: random.Random) -> None:
        self.day, self.pick, self.shuffled = day, generator.choice, generator.sample
        self.robot, self.other = generator.sample(range(len(day.agents)), 2)
        self.a, self.b = day.agents[self.robot], day.agents[self.other]
        self.thing = generator.randrange(len(THINGS))
        self.place = generator.randrange(len(PLACES))
        self.it, self.there = f'the {" ".join(THINGS[self.thing])}', f'the {PLACES[self.place]}'
        self.when, steps = self._time(generator)
        self.then = np.zeros(day.steps, dtype=bool)
        self.then[steps] = True
        self.sees = day.sees[:, :, self.thing] & self.then
        self.inside = (day.robot_place == self.place) & self.then

    def _clock(self, step: int) -> datetime:
        return datetime.fromtimestamp(self.day.stamp_ns(step) // NS_PER_S, timezone.utc)

    def _time(self, generator: random.Random) -> tuple[str, slice]:
        steps, midnight = self.day.steps, 12 * _STEPS_AN_HOUR
        minutes = generator.choice((10, 30, 90))
        start = generator.randrange(steps) // 120 * 120
        end = start + minutes * 60 // STEP_S
        between = f'between {self._clock(start):%H:%M} and {self._clock(end):%H:%M}'
        choices = [
            ('', slice(None)),
            (
                f' in the last {minutes} minutes',
                slice(max(steps - 1 - minutes * 60 // STEP_S, 0), None),
            ),
            (f' {between} on day {1 + (start + midnight) // (2 * midnight)}', slice(start, end)),
            (' on day 1', slice(midnight)),
        ]
        if midnight < steps <= 3 * midnight:
            choices += [(' yesterday', slice(midnight)), (' today', slice(midnight, None))]
        return generator.choice(choices)

    def _ask(self, *wordings: str) -> str:
        return self.pick(wordings).format(**vars(self))

    def _best(self, scores: list[float], *wordings: str) -> FleetQuestion | None:
        """Ask which robot scores highest, with no options: it must be named first."""
        best = max(scores)
        if best == -math.inf or scores.count(best) > 1:
            return None
        name = self.day.agents[scores.index(best)]
        return FleetQuestion(
            self._ask(*wordings), lambda a: a.status == 'ok' and a.text.startswith(name)
        )

    def where_last(self) -> FleetQuestion | None:
        if not (steps := np.flatnonzero(self.sees.any(axis=0))).size:
            return None
        truth = self.day.things_xy[steps[-1], self.thing]
        return FleetQuestion(
            self._ask(
                'Where did anyone last see {it}{when}?',
                'Where was {it} last spotted{when}?',
                'What is the last known position of {it}{when}?',
            ),
            lambda a: a.pose is not None and math.dist(a.pose.pose.position[:2], truth) <= _SLACK_M,
        )

    def when_seen(self) -> FleetQuestion | None:
        if not (steps := np.flatnonzero(self.sees[self.robot])).size:
            return None
        which = self.pick(('first', 'last'))
        truth_ns = self.day.stamp_ns(steps[0 if which == 'first' else -1])
        return FleetQuestion(
            self._ask(
                f'When did {{a}} {which} see {{it}}{{when}}?',
                f'At what time was {{it}} {which} detected by {{a}}{{when}}?',
            ),
            lambda a: a.time_ns is not None and abs(a.time_ns - truth_ns) <= _SLACK_NS,
        )

    def who_first(self) -> FleetQuestion | None:
        firsts = [-float(row.argmax()) if row.any() else -math.inf for row in self.inside]
        return self._best(
            firsts,
            'Which robot passed {there} first{when}?',
            'Who was the first to visit {there}{when}?',
        )

    def who_last(self) -> FleetQuestion | None:
        lasts = [-float(row[::-1].argmax()) if row.any() else -math.inf for row in self.sees]
        return self._best(
            lasts, 'Who saw {it} last{when}?', 'Which robot most recently spotted {it}{when}?'
        )

    def who_most(self) -> FleetQuestion | None:
        if self.pick((True, False)):
            visits = [float(len(_starts(row))) or -math.inf for row in self.inside]
            return self._best(visits, 'Which robot visited {there} most often{when}?')
        charged = [float(row.sum()) or -math.inf for row in self.day.charging & self.then]
        return self._best(
            charged,
            'Who spent the most time charging{when}?',
            'Which robot charged the longest{when}?',
        )

    def how_many_robots(self) -> FleetQuestion | None:
        text = self._ask(
            'How many robots saw {it}{when}?', 'How many of the robots have seen {it}{when}?'
        )
        return FleetQuestion(text, _is_value(self.sees.any(axis=1).sum()))

    def how_many_times(self) -> FleetQuestion | None:
        text = self._ask(
            'How many times did {a} visit {there}{when}?', 'How often was {a} in {there}{when}?'
        )
        return FleetQuestion(text, _is_value(len(_starts(self.inside[self.robot]))))

    def how_long(self) -> FleetQuestion | None:
        flags, text = self.pick(
            (
                (self.day.charging[self.robot] & self.then, 'How long was {a} charging{when}?'),
                (self.inside[self.robot], 'How much time did {a} spend in {there}{when}?'),
            )
        )
        truth = _is_value(flags.sum() * STEP_S, STEP_S)
        return FleetQuestion(self._ask(text), truth) if flags.any() else None

    def who_in_view(self) -> FleetQuestion | None:
        who = {self.day.agents[robot] for robot in np.flatnonzero(self.sees.any(axis=1))}
        return (
            FleetQuestion(
                self._ask('Who had {it} in view{when}?', 'Which robots saw {it}{when}?'),
                lambda a: (
                    {name for name in self.day.agents if name in a.text.partition('.')[0]} == who
                ),
            )
            if who
            else None
        )

    def while_charging(self) -> FleetQuestion | None:
        during = self.day.charging[self.robot] & self.then
        visited = set(self.day.robot_place[self.other][during].tolist()) - {-1}
        if not visited or len(visited) == len(PLACES):
            return None
        if self.pick((True, False)):
            return FleetQuestion(
                self._ask('What was {b} doing while {a} was charging{when}?'),
                lambda a: {n for n, place in enumerate(PLACES) if place in a.text} == visited,
            )
        true = self.pick(sorted(visited))
        places = [true, *sorted(set(range(len(PLACES))) - visited)[:3]]
        places = self.shuffled(places, len(places))
        return FleetQuestion(
            self._ask('While {a} was charging{when}, what did {b} do?'),
            _is_choice(places.index(true)),
            tuple(f'It visited the {PLACES[place]}.' for place in places),
        )

    def same_time(self) -> FleetQuestion | None:
        both = self.inside[self.robot] & self.inside[self.other]
        if not (self.inside[self.robot].any() and self.inside[self.other].any()):
            return None
        text = self._ask(
            'Were {a} and {b} in {there} at the same time{when}?',
            'Was {a} in {there} while {b} was there{when}?',
        )
        return FleetQuestion(text, _is_value(both.any()))

    def order(self) -> FleetQuestion | None:
        events = {
            f'{self.a} saw {self.it}': self.day.sees[self.robot, :, self.thing],
            f'{self.b} visited {self.there}': self.day.robot_place[self.other] == self.place,
            f'{self.a} charged': self.day.charging[self.robot],
        }
        firsts = [int(flags.argmax()) for flags in events.values() if flags.any()]
        if len(set(firsts)) < len(events):
            return None
        if self.pick((True, False)):
            return FleetQuestion(
                'Which happened first?', _is_choice(int(np.argmin(firsts))), tuple(events)
            )
        listed = ', '.join(f'{label}) {event}' for label, event in zip('ABC', events, strict=True))
        options = ('A-B-C', 'A-C-B', 'B-A-C', 'B-C-A', 'C-A-B', 'C-B-A')
        truth = options.index('-'.join('ABC'[at] for at in np.argsort(firsts)))
        return FleetQuestion(
            f'In what order did these happen? {listed}', _is_choice(truth), options
        )

    def between(self) -> FleetQuestion | None:
        own, other = (_starts(self.day.charging[robot]) for robot in (self.robot, self.other))
        if not own or not other:
            return None
        start = own[0] + int((~self.day.charging[self.robot, own[0] :]).argmax())
        if not own[0] < start < other[0]:
            return None
        text = self._ask(
            'How many robots saw {it} between when {a} first charged and when {b} first charged?'
        )
        return FleetQuestion(
            text, _is_value(self.day.sees[:, start : other[0], self.thing].any(axis=1).sum())
        )

    def could_see(self) -> FleetQuestion | None:
        if not (stops := _starts(self.day.stopped_for[self.robot] >= 0)):
            return None
        start = self.pick(stops)
        person = self.day.stopped_for[self.robot, start]
        end = start + int((self.day.stopped_for[self.robot, start:] < 0).argmax())
        could = np.asarray(self.day.in_view[:, start : end + 1, person].any(axis=1))
        # Yes is rare, so as to give it a fair share, ask about a robot that could if there is one.
        others = [robot for robot in np.flatnonzero(could) if robot != self.robot]
        viewer = self.pick(others) if others else self.other
        if not others and self.pick((True, True, False)):
            return None
        text = (
            f'Could {self.day.agents[viewer]} have seen the person that {self.a} stopped for at '
            f'{self._clock(start):%Y-%m-%d %H:%M:%S}?'
        )
        return FleetQuestion(text, _is_value(could[viewer]))

    def how_far(self) -> FleetQuestion | None:
        if not (steps := np.flatnonzero(self.sees[self.other])).size:
            return None
        truth_m = math.dist(self.day.xy[self.robot, -1], self.day.things_xy[steps[-1], self.thing])
        text = self._ask(
            'How far am I from where {b} saw {it}{when}?',
            'What is the distance to the place where {b} last spotted {it}{when}?',
        )
        return FleetQuestion(text, _is_value(truth_m, _SLACK_M), asker=self.a)

    def absent(self) -> FleetQuestion | None:
        thing = self.pick(
            ('giraffe', 'ladder', 'fire extinguisher', 'purple forklift', 'yellow van')
        )
        text = self._ask(
            f'Where did anyone last see the {thing}{{when}}?', f'When did {{a}} see a {thing}?'
        )
        return FleetQuestion(text, lambda answer: answer.status == 'not_found')


KINDS = (
    'where_last', 'when_seen', 'who_first', 'who_last', 'who_most', 'how_many_robots',
    'how_many_times', 'how_long', 'who_in_view', 'while_charging', 'same_time', 'order', 'between',
    'could_see', 'how_far', 'absent',
)  # fmt: skip


def fleet_questions(day: FleetDay, seed: int, each: int) -> Iterator[tuple[str, FleetQuestion]]:
    """Yield up to `each` questions of every kind; fewer where the day has nothing to ask about."""
    generator = random.Random(seed)
    for kind in KINDS:
        for _ in range(each):
            drawn = (getattr(_Draw(day, generator), kind)() for _ in range(_ATTEMPTS))
            if question := next(filter(None, drawn), None):
                yield kind, question
