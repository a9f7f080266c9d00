"""OWL's text tower, which turns phrases into queries. It is small, and always runs on torch."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import torch

from ego3d_ros.models.runtimes.network import Tensor

_TEMPLATES = ('a photo of a {}', 'a photo of the small {}', 'a bad photo of the {}', '{}')
_MOST_KEPT = 4096


class PhraseEncoder:
    """Encodes the phrases that it has not seen lately, in one batch. Thread-safe."""

    def __init__(self, towers: Any, tokenizer: Any) -> None:
        """`towers` has a `text_model` and a `text_projection`."""
        self._towers = towers
        self._most_tokens = towers.text_model.config.max_position_embeddings
        self._tokenizer = tokenizer
        self._kept: OrderedDict[str, Tensor] = OrderedDict()
        # Not held while encoding, so that a question never delays the standing vocabulary.
        self._lock = threading.Lock()

    def __call__(self, phrases: Sequence[str]) -> Tensor:
        """Return a unit column for each phrase, on the network's device."""
        with self._lock:
            queries = {phrase: self._kept.get(phrase) for phrase in phrases}
        if new := [phrase for phrase, query in queries.items() if query is None]:
            queries.update(zip(new, self.encode(new, _TEMPLATES), strict=True))
        with self._lock:
            for phrase, query in queries.items():
                self._kept[phrase] = query
                self._kept.move_to_end(phrase)
            while len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
        return torch.stack([queries[phrase] for phrase in phrases]).T

    def encode(self, phrases: Sequence[str], templates: Sequence[str]) -> Tensor:
        """Return a unit row for each phrase, and keep none."""
        prompts = [template.format(phrase) for phrase in phrases for template in templates]
        with self._lock:
            tokens = self._tokenizer(
                prompts,
                padding='longest',
                truncation=True,
                max_length=self._most_tokens,
                return_tensors='pt',
            ).to(self._towers.device)
        with torch.inference_mode():
            text = self._towers.text_model(tokens['input_ids'], tokens['attention_mask'])
            each = torch.nn.functional.normalize(self._towers.text_projection(text[1]), dim=-1)
            means = each.view(len(phrases), len(templates), -1).mean(dim=1)
            return torch.nn.functional.normalize(means, dim=-1)


class NounEncoder:
    """Encodes one long list, once. A single template makes that four times as quick."""

    def __init__(self, encoder: PhraseEncoder) -> None:
        self._encoder = encoder
        self._kept: tuple[tuple[str, ...], Tensor] | None = None
        self._lock = threading.Lock()

    def __call__(self, nouns: Sequence[str]) -> Tensor:
        """Return a unit column for each noun, on the network's device."""
        with self._lock:
            if self._kept is None or self._kept[0] != tuple(nouns):
                self._kept = tuple(nouns), self._encoder.encode(nouns, _TEMPLATES[:1]).T
            return self._kept[1]
