"""Scores sets of questions, each asked of a saved map or memory. docs/models.md has the format."""

import json
import math
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.map_json import map_from_json
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.stamps import to_ns, to_seconds
from ego3d_ros.core.vlm import Vlm
from ego3d_ros.pipeline.reasoner import MapScene, build_reasoner
from ego3d_ros.query import ir
from ego3d_ros.query.frontends.english import Reading
from ego3d_ros.query.reasoner import Reasoner
from ego3d_ros.query.subjects import Events, Time

Verdict = Literal['right', 'refused', 'wrong']


class Expectation(BaseModel):
    """What a right answer has. Whatever is given must hold."""

    model_config = ConfigDict(extra='forbid')

    any: tuple['Expectation', ...] = ()
    none: bool = False
    value: float | None = None
    tol: float = 1e-6
    unit: str | None = None
    choice: int | None = None
    object: tuple[str, ...] | None = None
    objects: frozenset[str] | None = None
    xy: tuple[float, float] | None = None
    time: tuple[tuple[float, float], ...] | None = None
    text: tuple[re.Pattern[str], ...] = ()
    not_text: tuple[re.Pattern[str], ...] = ()

    def is_met_by(self, answer: Answer) -> bool:
        """Whether an answer that is no refusal is right."""
        if self.any:
            return any(each.is_met_by(answer) for each in self.any)
        if self.none:
            is_zero = answer.value == 0 and answer.unit in ('bool', 'count')
            return is_zero or answer.status == 'not_found'
        cited = [each.id for each in answer.evidence]
        value = math.inf if answer.value is None else answer.value
        place = answer.pose.pose.position[:2] if answer.pose else (math.inf, math.inf)
        when_s = math.inf if answer.time_ns is None else to_seconds(answer.time_ns)
        return (
            answer.status == 'ok'
            and (self.value is None or abs(value - self.value) <= self.tol)
            and self.unit in (None, answer.unit)
            and self.choice in (None, answer.choice)
            and (self.object is None or not set(cited[:1]).isdisjoint(self.object))
            and self.objects in (None, frozenset(cited))
            and (self.xy is None or math.dist(place, self.xy) <= self.tol)
            and (self.time is None or any(start <= when_s <= end for start, end in self.time))
            and all(_says(answer, each) for each in self.text)
            and not any(_says(answer, each) for each in self.not_text)
        )


def _says(answer: Answer, words: re.Pattern[str]) -> bool:
    # The paraphrase repeats the question, which may well hold the words.
    text = answer.text
    for notice in answer.warnings:
        text = text.replace(notice.text, '') if notice.code == NoticeCode.VLM_PLAN else text
    return bool(re.search(rf'(?<!\w)(?:{words.pattern})', text.lower()))


class SetRow(BaseModel):
    """One line of a set. Other keys, such as its source, are passed over."""

    q: str
    expect: Expectation
    options: tuple[str, ...] = ()
    agent: str = ''
    now: float | None = Field(None, ge=0, le=4e9)
    map: str = ''
    map_line: int = -1
    memory: str = ''


def read_sets(folder: Path, names: Sequence[str]) -> list[tuple[str, SetRow]]:
    """Return the rows of some sets, or else of all, each after its set's name."""
    files = {path.stem: path for path in sorted((folder / 'sets').glob('*.jsonl'))}
    if not files:
        raise InputError(f'there is no sets/*.jsonl in {folder}')
    rows = []
    for name in dict.fromkeys(names or files):
        if name not in files:
            raise InputError(f'there is no set {name!r}; there are {", ".join(files)}')
        for number, line in enumerate(files[name].read_bytes().splitlines(), 1):
            try:
                rows += [(name, SetRow.model_validate_json(line))] if line.strip() else []
            except ValidationError as error:
                first = error.errors()[0]
                where = '.'.join(map(str, first['loc'])) or 'the row'
                raise InputError(f'{files[name]}:{number}: {where}: {first["msg"]}') from None
    return rows


@dataclass
class SetAsker:
    """Asks rows, with one reasoner for each memory and asker, and one model for them all."""

    folder: Path
    values: Mapping[str, object]
    vlm: Vlm | None
    skip_grammar: bool
    _cleanup: ExitStack = field(default_factory=ExitStack)
    _reasoners: dict[tuple[str, str], Reasoner] = field(default_factory=dict)

    def ask(self, row: SetRow) -> Answer:
        """Return the answer, having shown the reasoner nothing of what is expected."""
        now_ns = None if row.now is None else to_ns(row.now)
        question = Question(text=row.q, options=row.options, now_ns=now_ns)
        reading = None
        if self.skip_grammar:
            records = Events(event='any', time=Time()) if row.memory else None
            query = ir.Describe(text=row.q, subject=records, options=row.options, now=row.now)
            reading = Reading(query, is_understood=False)
        return self._reasoner(row).about(self._scene(row)).ask(question, reading=reading)

    def close(self) -> None:
        """Close the memories, and delete their copies."""
        self._cleanup.close()

    def _reasoner(self, row: SetRow) -> Reasoner:
        key, memory = (row.memory, row.agent), None
        if key not in self._reasoners:
            if row.memory:  # SQLite writes beside a file, even to read it.
                scratch = self._cleanup.enter_context(tempfile.TemporaryDirectory())
                memory = shutil.copyfile(self.folder / row.memory, Path(scratch, 'memory.db'))
            made = build_reasoner(
                self.values, scene=None, memory=memory, vlm=self.vlm, agent=row.agent
            )
            self._reasoners[key] = self._cleanup.enter_context(closing(made))
        return self._reasoners[key]

    def _scene(self, row: SetRow) -> MapScene | None:
        if not row.map:
            return None
        path = self.folder / row.map
        try:
            return MapScene(map_from_json(json.loads(path.read_bytes().splitlines()[row.map_line])))
        except (IndexError, ValueError):
            raise InputError(f'{path} has no map at map_line {row.map_line}') from None


def verdict_on(answer: Answer, expect: Expectation) -> Verdict:
    """Return how an answer counts. A false `not_found` is wrong."""
    if answer.status not in ('ok', 'not_found'):
        return 'refused'
    return 'right' if expect.is_met_by(answer) else 'wrong'


def score_sets(
    rows: Sequence[tuple[str, SetRow]],
    asker: SetAsker,
    track: Callable[..., Iterable[tuple[str, SetRow]]],
    limit: int | None = None,
) -> dict[str, Any]:
    """Return the tallies of each set, of the present and the past, and of the model's queries."""
    count = min(limit or len(rows), len(rows))
    chosen = [rows[at * len(rows) // count] for at in range(count)]
    blank = {'right': 0, 'refused': 0, 'wrong': 0}
    figures: dict[str, Any] = {name: {**blank} for name in ('present', 'past', 'model_queries')}
    sets: dict[str, dict[str, int]] = {}
    failures, started_s = 0, time.monotonic()
    for name, row in track(chosen, 'Asking', count):
        answer = asker.ask(row)
        verdict = verdict_on(answer, row.expect)
        sets.setdefault(name, {**blank})[verdict] += 1
        figures['past' if row.memory else 'present'][verdict] += 1
        codes = {notice.code for notice in answer.warnings}
        figures['model_queries'][verdict] += NoticeCode.VLM_PLAN in codes
        failures += NoticeCode.VLM_UNAVAILABLE in codes
    each_s = (time.monotonic() - started_s) / max(count, 1)
    return {'sets': sets, **figures, 'model_failures': failures, 'seconds_per_question': each_s}
