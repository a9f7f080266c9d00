"""Runs Ego3D-Bench through the public path, which sees only the images, question and options."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from ego3d_benchmarks.accuracy.ego3d_bench_files import BenchRow, nominal_frame_set
from ego3d_benchmarks.accuracy.question_scores import Outcome, break_down, score_outcomes
from ego3d_ros.core.answer import Question
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.datasets.nuscenes import NuScenes, version_folders
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.query.directions import way_named
from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.reasoner import Reasoner

Progress = Callable[[Iterable[BenchRow], str, int | None], Iterator[BenchRow]]


class Bench:
    """The questions, and the images of those that have some.

    Attributes:
        runnable: Those with images, the questions about one moment together.
    """

    def __init__(self, rows: Sequence[BenchRow], folder: Path, nuscenes_root: Path | None) -> None:
        """With no root given, look for a folder `nuscenes` in or beside the questions' own."""
        self._rows = rows
        self._folder = folder = folder.resolve().parent if folder.is_file() else folder.resolve()
        if nuscenes_root is None and any(row.nuscenes_sample_token for row in rows):
            near = (folder / 'nuscenes', folder.parent / 'nuscenes', folder, folder.parent)
            nuscenes_root = next((p for p in near if p.is_dir() and version_folders(p)), None)
        self._nuscenes = NuScenes(nuscenes_root) if nuscenes_root else None
        self.runnable = sorted(filter(self._moment, rows), key=self._moment)
        if not self.runnable:
            raise InputError(f'no question in {folder} has images; give their root with --nuscenes')

    def evaluate(
        self,
        perceiver: Perceiver,
        reasoner: Reasoner,
        progress: Progress,
        *,
        mode: str,
        limit: int | None = None,
    ) -> dict[str, object]:
        """Return the figures. `reasoner` must be looking at `perceiver`."""
        rows = self.runnable[:limit]
        outcomes, cues, moment, front = [], set(), '', ''
        for row in progress(rows, 'questions', len(rows)):
            if self._moment(row) != moment:
                moment = self._moment(row)
                perceiver.reset()
                world = perceiver.process(self._frame_set(row))
                cues |= {cue for item in world.objects for cue in item.cues}
                front = next((c.name for c in world.cameras if way_named(c.name) == 'front'), '')
            question = Question(
                text=row.text, options=row.options or (), reference_frame=front, mode=mode
            )
            answer = reasoner.ask(question)
            outcomes.append(Outcome(row.category, bool(row.options), row.truth, answer))
        parser = Parser()
        understood = sum(
            parser.question(row.text, row.options or ()).is_understood for row in self._rows
        )
        return {
            **score_outcomes(outcomes),
            **break_down(outcomes),
            'grammar': {'n': len(self._rows), 'understood': understood},
            'without_images': len(self._rows) - len(self.runnable),
            'mode': mode,
            'cues': sorted(cues),
        }

    def _moment(self, row: BenchRow) -> str:
        """Return what identifies a row's images, or an empty string if there are none."""
        token = row.nuscenes_sample_token
        if token and self._nuscenes and self._nuscenes.scene_of(token):
            return token
        return ' '.join(filter(None, (row.images or {}).values()))

    def _frame_set(self, row: BenchRow) -> FrameSet:
        if self._nuscenes and self._moment(row) == row.nuscenes_sample_token:
            return self._nuscenes.frame_set(self._moment(row))
        return nominal_frame_set(row, self._folder)
