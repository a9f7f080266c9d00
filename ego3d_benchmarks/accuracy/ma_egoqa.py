"""Scores answers about the past on MA-EgoQA, through the public import and the public `ask`."""

import hashlib
import logging
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from ego3d_benchmarks.accuracy.ma_egoqa_data import Item, caption_lines, read_items
from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, ModelError
from ego3d_ros.core.records import Record
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.core.vlm import Vlm
from ego3d_ros.memory.exchange import import_file
from ego3d_ros.memory.search.embedding import embed_all
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.models.hub import cache_folder
from ego3d_ros.pipeline.reasoner import build_reasoner

_log = logging.getLogger(__name__)

Track = Callable[[Iterable[Any], str, int], Iterable[Any]]

_RETRIEVED = 20
_TIMEOUT_S = 1800.0
CAVEAT = (
    'With a subset of the captions there are fewer distractors and some evidence is missing, so '
    "the scores are not comparable with the paper's."
)


@dataclass(frozen=True)
class _Result:
    item: Item
    answer: Answer
    cited: Sequence[Record]

    @property
    def recall(self) -> float:
        """The share of the true windows that hold one of the first 20 captions cited."""
        starts_ns = [each.start_ns for each in self.cited if each.kind == 'imported'][:_RETRIEVED]
        return fmean(
            any(window.touches(start_ns, start_ns) for start_ns in starts_ns)
            for window in self.item.windows
        )


def evaluate(
    root: Path,
    values: Mapping[str, object],
    vlm: Vlm | None,
    track: Track,
    *,
    mode: str = 'auto',
    split: str = 'all',
    limit: int | None = None,
) -> dict[str, Any]:
    """Ask every question of a split, or `limit` of them spread evenly over it."""
    if split not in ('all', 'tuning', 'held-out'):
        raise InputError(f"unknown split '{split}': use all, tuning or held-out")
    if mode not in ('auto', 'egomas'):
        raise InputError(f"mode '{mode}' does not answer from a memory: use auto or egomas")
    items = [item for item in read_items(root) if split in ('all', item.half)]
    if not items:
        raise InputError(f'{root} has no questions in the split {split}')
    if limit and limit < len(items):
        items = [items[index * len(items) // limit] for index in range(limit)]
    values = {**values, 'time_zone': 'UTC'}
    model = HistorySettings.pick(values).embedding_model if mode == 'auto' else 'none'
    memory, captions, model = remembered(root, model, track)
    reasoner = build_reasoner(values, scene=None, memory=memory, vlm=vlm)
    results = []
    with closing(reasoner), MemoryReader(memory) as reader:
        for item in track(items, 'Asking', len(items)):
            question = Question(text=item.text, options=item.options, mode=mode)
            answer = reasoner.ask(question, Deadline(_TIMEOUT_S))
            results.append(_Result(item, answer, reader.by_id(each.id for each in answer.evidence)))
    return {
        **_figures(results),
        'mode': mode,
        'split': split,
        'captions': captions,
        'categories': _by(results, lambda item: item.category),
        'subcategories': _by(results, lambda item: f'{item.category}/{item.subcategory}'),
        'halves': _by(results, lambda item: item.half),
        'statuses': dict(Counter(result.answer.status for result in results)),
        'methods': dict(Counter(result.answer.method for result in results)),
        'warnings': dict(Counter(each.code for r in results for each in r.answer.warnings)),
        'models': {'embedder': model},
        'caveat': CAVEAT,
    }


def remembered(root: Path, model: str, track: Track) -> tuple[Path, int, str]:
    """Import and embed the captions; return the file, their number, and the model that was used.

    The file stays in the cache under a hash of the captions, as embedding them takes minutes.
    """
    lines = list(caption_lines(root))
    key = hashlib.sha256(''.join(lines).encode()).hexdigest()[:16]
    memory = cache_folder() / 'ma_egoqa' / f'{key}.db'
    with tempfile.TemporaryDirectory() as folder, MemoryStore(memory) as store:
        records = Path(folder) / 'captions.jsonl'
        records.write_text(''.join(lines), encoding='utf-8')
        import_file(store, records)
        try:
            embed_all(store, model, track)
        except ModelError as error:
            _log.warning('Searching by words alone: %s', error)
            model = 'none'
    return memory, len(lines), model


def _figures(results: Sequence[_Result]) -> dict[str, Any]:
    answered = [result for result in results if result.answer.choice is not None]
    right = sum(result.answer.choice in result.item.right for result in answered)
    recalls = [result.recall for result in results if result.item.windows]
    return {
        'n': len(results),
        'accuracy': right / len(results),
        'evidence_recall': fmean(recalls) if recalls else None,
        'coverage': len(answered) / len(results),
        'accuracy_when_answered': right / len(answered) if answered else None,
    }


def _by(results: Sequence[_Result], key: Callable[[Item], str]) -> dict[str, dict[str, Any]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result.item)].append(result)
    return {name: _figures(group) for name, group in sorted(groups.items())}
