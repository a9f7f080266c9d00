"""A GGUF model run by llama.cpp.

This drives llama.cpp's multimodal library itself. The bindings' chat handler cannot count a
prompt's tokens, cannot stop between pictures, and redirects the whole process's output.
"""

import ctypes
import logging
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import llama_cpp
import numpy as np
from llama_cpp import mtmd_cpp as mtmd
from llama_cpp.llama_chat_format import Jinja2ChatFormatter
from llguidance.llamacpp import lltokenizer_from_vocab

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.settings.profiles import Profile
from ego3d_ros.core.vlm import Prompt
from ego3d_ros.models.vlm.backend import BreakdownError, OnText
from ego3d_ros.models.vlm.decoder import Decoder
from ego3d_ros.models.vlm.gguf_files import GgufFiles
from ego3d_ros.models.vlm.prompt_layout import Part, Passage, Photo, shared_start, split_passages

_log = logging.getLogger(__name__)

_EVERY_LAYER = -1
_ANY_DEVICE = llama_cpp.LLAMA_SPLIT_MODE_LAYER  # The other modes need `main_gpu` to exist.
_ON_LOG = llama_cpp.llama_log_callback(
    lambda _level, text, _data: _log.debug('%s', text.decode(errors='replace').rstrip())
)


def choose_gpu(device: str, profile: Profile) -> int | None:
    """Return the GPU's index, or `None` for the CPU, to which a GPU profile never falls back."""
    if device == 'cpu' or (device == 'auto' and profile.name == 'cpu'):
        return None
    if llama_cpp.llama_supports_gpu_offload():
        return int(device.partition(':')[2] or 0)
    if device != 'auto' or profile.needs_gpu:
        raise ModelError(
            f'llama-cpp-python sees no GPU (profile {profile.name}, device {device}); build it '
            'with CMAKE_ARGS=-DGGML_CUDA=on, or set device to cpu to run the VLM slowly'
        )
    return None


class LlamaBackend:
    """A language model and its vision encoder, with the chat template that the GGUF carries."""

    def __init__(
        self, files: GgufFiles, *, gpu: int | None, context_tokens: int, threads: int
    ) -> None:
        mtmd.mtmd_helper_log_set(_ON_LOG, None)
        try:
            self._llama = llama_cpp.Llama(
                str(files.model),
                n_ctx=context_tokens,
                n_threads=threads,
                n_threads_batch=threads,
                n_gpu_layers=0 if gpu is None else _EVERY_LAYER,
                main_gpu=gpu or 0,
                split_mode=_ANY_DEVICE if gpu is None else llama_cpp.LLAMA_SPLIT_MODE_NONE,
                flash_attn=gpu is not None,
                verbose=False,
            )
        except ValueError as error:
            raise ModelError(
                f'llama.cpp cannot load {files.model}: it is damaged, too new or too large'
            ) from error
        self.context_tokens = context_tokens
        self._vision = self._load_vision(files, on_gpu=gpu is not None)
        template = self._llama.metadata.get('tokenizer.chat_template')
        if not template:
            raise ModelError(f'{files.model} has no chat template')
        # The tokenizer adds the first token itself, if the model wants one.
        end = self._llama.detokenize([self._llama.token_eos()], special=True).decode()
        self._format = Jinja2ChatFormatter(template, eos_token=end, bos_token='')
        vocabulary = llama_cpp.llama_model_get_vocab(self._llama.model)
        tokens = range(self._llama.n_vocab())
        ends = [token for token in tokens if llama_cpp.llama_vocab_is_eog(vocabulary, token)]
        self._tokenizer = lltokenizer_from_vocab(vocabulary, eos_token=ends)
        self._kept: list[tuple[Passage, int]] = []  # With the position after each.

    def count_parameters(self, deadline: Deadline) -> float:
        """Return the size of the language model. llama.cpp does not tell that of the encoder."""
        return float(llama_cpp.llama_model_n_params(self._llama.model))

    def count_tokens(self, parts: Sequence[Part]) -> int:
        """Return the tokens in the message, exactly."""
        count = 0
        for index, passage in enumerate(split_passages(parts, self._template)):
            with self._chunks(passage, first=not index) as chunks:
                count += int(mtmd.mtmd_helper_get_n_tokens(chunks))
        return count

    def reply(
        self, parts: Sequence[Part], prompt: Prompt, deadline: Deadline, on_text: OnText
    ) -> None:
        """Stream the reply. The deadline is checked between pictures and between tokens."""
        decoder = Decoder(self._tokenizer, prompt, deadline, on_text)
        *prefix, question = split_passages(parts, self._template)
        position = self._rewind_to(prefix, deadline)
        with self._chunks(question) as chunks:
            self._llama.n_tokens = self._read(chunks, position, deadline)
        while True:
            logits = llama_cpp.llama_get_logits_ith(self._llama.ctx, -1)
            token = decoder.choose(np.ctypeslib.as_array(logits, (self._llama.n_vocab(),)))
            if decoder.done:
                return
            try:
                self._llama.eval([token])
            except RuntimeError as error:
                raise BreakdownError(f'llama.cpp failed: {error}') from error

    def _rewind_to(self, prefix: Sequence[Passage], deadline: Deadline) -> int:
        """Leave just the prefix in the KV cache, and return the position after it."""
        memory, kept = llama_cpp.llama_get_memory(self._llama.ctx), self._kept
        del kept[shared_start(prefix, [passage for passage, _ in kept]) :]
        # A recurrent model refuses to forget part of a sequence.
        if not (kept and llama_cpp.llama_memory_seq_rm(memory, 0, kept[-1][1], -1)):
            kept.clear()
            llama_cpp.llama_memory_clear(memory, True)
        for passage in prefix[len(kept) :]:
            with self._chunks(passage, first=not kept) as chunks:
                kept.append((passage, self._read(chunks, kept[-1][1] if kept else 0, deadline)))
        return kept[-1][1]

    def _read(self, chunks: Any, start: int, deadline: Deadline) -> int:
        position = llama_cpp.llama_pos(start)
        count = mtmd.mtmd_input_chunks_size(chunks)
        for index in range(count):
            deadline.check()
            chunk, is_last = mtmd.mtmd_input_chunks_get(chunks, index), index == count - 1
            if failure := mtmd.mtmd_helper_eval_chunk_single(
                *(self._vision, self._llama.ctx, chunk, position.value, 0, self._llama.n_batch),
                *(is_last, ctypes.byref(position)),
            ):
                raise BreakdownError(f'llama.cpp could not read the prompt (code {failure})')
        return int(position.value)

    def _load_vision(self, files: GgufFiles, *, on_gpu: bool) -> Any:
        options = mtmd.mtmd_context_params_default()
        options.use_gpu = on_gpu
        options.n_threads = self._llama.n_threads
        options.print_timings = options.warmup = False
        vision = mtmd.mtmd_init_from_file(bytes(files.projector), self._llama.model, options)
        if vision:
            weakref.finalize(self, mtmd.mtmd_free, vision).atexit = False
        if not vision or not mtmd.mtmd_support_vision(vision):
            raise ModelError(f'{files.projector} is not a vision encoder for {files.model.name}')
        return vision

    def _template(self, parts: Sequence[Part]) -> str:
        marker = mtmd.mtmd_default_marker().decode()
        content = [
            {'type': 'text', 'text': marker if isinstance(part, Photo) else part} for part in parts
        ]
        return str(self._format(messages=[{'role': 'user', 'content': content}]).prompt)

    @contextmanager
    def _chunks(self, passage: Passage, *, first: bool = False) -> Iterator[Any]:
        """Tokenize a passage into runs of text and pictures."""
        encoded = passage.text.encode()
        message = mtmd.mtmd_input_text(
            text=encoded, text_len=len(encoded), add_special=first, parse_special=True
        )
        with ExitStack() as cleanup:
            bitmaps = []
            for image in (photo.image for photo in passage.photos):
                raw = image.tobytes()
                pixels = (ctypes.c_uint8 * len(raw)).from_buffer_copy(raw)
                bitmaps.append(mtmd.mtmd_bitmap_init(image.width, image.height, pixels))
                cleanup.callback(mtmd.mtmd_bitmap_free, bitmaps[-1])
            chunks = mtmd.mtmd_input_chunks_init()
            cleanup.callback(mtmd.mtmd_input_chunks_free, chunks)
            array = (mtmd.mtmd_bitmap_p_ctypes * len(bitmaps))(*bitmaps)
            if failure := mtmd.mtmd_tokenize(
                self._vision, chunks, ctypes.byref(message), array, len(bitmaps)
            ):
                raise ModelError(f'llama.cpp could not tokenize the prompt (code {failure})')
            yield chunks
