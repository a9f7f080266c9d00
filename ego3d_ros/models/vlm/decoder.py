"""Turns a local model's logits into its reply, one token at a time.

Both local back ends decode here, so they obey a schema in the same way, and a grammar that
cannot be met is an error in Python rather than an abort in C++.
"""

import codecs
import json

import numpy as np
from llguidance import LLMatcher, LLTokenizer
from numpy.typing import NDArray

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.vlm import Prompt
from ego3d_ros.models.vlm import thoughts
from ego3d_ros.models.vlm.backend import BreakdownError, OnText

# Without it, small models repeat a sentence until they run out of tokens.
_REPEAT_PENALTY = 1.1
# Tokenizers count these among their control tokens, but they say how to read the rest.
_TAGS = {tag.encode() for tag in (thoughts.OPENING, thoughts.CLOSING, '<answer>', '</answer>')}
# Free whitespace lets a model pad its JSON for ever.
_LAYOUT = {'whitespace_flexible': False, 'item_separator': ', ', 'key_separator': ': '}


class Decoder:
    """Greedy decoding of one reply, so that the same prompt gives the same answer.

    Attributes:
        done: The reply is whole, or has used its tokens.
        is_cut: It has used them, and is not whole.
    """

    def __init__(
        self, tokenizer: LLTokenizer, prompt: Prompt, deadline: Deadline, on_text: OnText
    ) -> None:
        self.done = self.is_cut = False
        self._penalty = 1.0 if prompt.as_published else _REPEAT_PENALTY
        self._tokenizer = tokenizer
        self._max_tokens = prompt.max_tokens
        self._deadline = deadline
        self._on_text = on_text
        self._tokens: list[int] = []
        # A character can be split between tokens.
        self._utf8 = codecs.getincrementaldecoder('utf-8')(errors='replace')
        grammar = _grammar(prompt)
        self._matcher = LLMatcher(tokenizer, grammar, log_level=0) if grammar else None
        self._check_matcher()

    def choose(self, logits: NDArray[np.float32]) -> int:
        """Return the next token, and pass its text on."""
        self._deadline.check()
        scores = logits[: self._tokenizer.vocab_size].copy()
        if np.isnan(scores).any():
            raise BreakdownError('the VLM computed NaN; its weights or their precision are bad')
        if self._matcher is None:
            used = scores[self._tokens]
            scores[self._tokens] = np.minimum(used / self._penalty, used * self._penalty)
        else:
            allowed = np.frombuffer(self._matcher.compute_logit_bias(), dtype=np.uint8)
            scores[allowed[: len(scores)] == 0] = -np.inf
        token = int(scores.argmax())
        self._tokens.append(token)
        if token in self._tokenizer.eos_tokens:
            self.done = True
            return token
        if self._matcher is not None:
            self._matcher.consume_token(token)
            self._check_matcher()
            self.done = self._matcher.is_stopped()
        self.is_cut = not self.done and len(self._tokens) >= self._max_tokens
        self.done |= self.is_cut
        piece = self._tokenizer.decode_bytes([token])
        if piece in _TAGS or not self._tokenizer.is_special_token(token):
            self._on_text(self._utf8.decode(piece))
        return token

    def _check_matcher(self) -> None:
        if self._matcher is not None and self._matcher.is_error():
            reason = ' '.join(self._matcher.get_error().split())[:200]
            raise ModelError(f'cannot hold the VLM to the schema: {reason}')


def _grammar(prompt: Prompt) -> str:
    if prompt.choices:
        body = ' | '.join(json.dumps(choice, ensure_ascii=False) for choice in prompt.choices)
    elif prompt.schema is not None:
        body = '%json ' + json.dumps({**prompt.schema, 'x-guidance': _LAYOUT})
    else:
        return ''
    # After "Assistant:", a model expects " A" and not "A".
    return f'start: " "? body\nbody: {body}'
