"""A GGUF model run by llama.cpp.

This drives llama.cpp's multimodal library itself. The bindings' chat handler cannot count a
prompt's tokens, cannot stop between pictures, and redirects the whole process's output.
"""

import ctypes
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
from ego3d_ros.core.vlm import Prompt
from ego3d_ros.models.vlm.backend import BreakdownError, ContextOverflowError, OnText
from ego3d_ros.models.vlm.chat_template import ChatTemplate
from ego3d_ros.models.vlm.decoder import Decoder
from ego3d_ros.models.vlm.gguf_files import GgufFiles
from ego3d_ros.models.vlm.llama_library import start, with_reason
from ego3d_ros.models.vlm.prompt_layout import Part, Passage, shared_start, split_passages

_EVERY_LAYER = -1
_BATCH_TOKENS = 512


class LlamaBackend:
    """A language model and its vision encoder, with the chat template that the GGUF carries."""

    def __init__(
        self, files: GgufFiles, *, gpu: int | None, context_tokens: int, threads: int
    ) -> None:
        """`gpu` is from `choose_gpu`. Both networks go to it."""
        start()
        self._gpu, self._threads = gpu, threads
        self._owned = ExitStack()
        weakref.finalize(self, self._owned.close).atexit = False
        self._model = self._load_model(files)
        self.longest_tokens: int | None = llama_cpp.llama_model_n_ctx_train(self._model) or None
        self._vision = self._load_vision(files)
        self._kept: list[tuple[Passage, int]] = []  # With the position after each.
        self._cache = self._owned.enter_context(ExitStack())
        self._context: Any = None
        self._context_tokens = 0
        self._resize(min(context_tokens, self.longest_tokens or context_tokens))
        vocabulary = llama_cpp.llama_model_get_vocab(self._model)
        self._vocabulary_size = llama_cpp.llama_vocab_n_tokens(vocabulary)
        tokens = range(self._vocabulary_size)
        ends = [token for token in tokens if llama_cpp.llama_vocab_is_eog(vocabulary, token)]
        self._tokenizer = lltokenizer_from_vocab(vocabulary, eos_token=ends)
        source = llama_cpp.llama_model_chat_template(self._model, None)
        if not source:
            raise ModelError(f'{files.model} has no chat template')
        # The tokenizer adds the first token itself, if the model wants one.
        end = llama_cpp.llama_vocab_get_text(vocabulary, llama_cpp.llama_vocab_eos(vocabulary))
        formatter = Jinja2ChatFormatter(source.decode(), eos_token=end.decode(), bos_token='')
        self._template = ChatTemplate(
            source.decode(),
            lambda messages, **variables: formatter(messages=messages, **variables).prompt,
            mtmd.mtmd_default_marker().decode(),
        )

    def count_parameters(self, deadline: Deadline) -> float:
        """Return the size of the language model. llama.cpp does not tell that of the encoder."""
        return float(llama_cpp.llama_model_n_params(self._model))

    def count_tokens(self, parts: Sequence[Part]) -> int:
        """Return the tokens in the message, exactly."""
        count = 0
        for index, passage in enumerate(split_passages(parts, self._template)):
            with self._chunks(passage, first=not index) as chunks:
                count += int(mtmd.mtmd_helper_get_n_tokens(chunks))
        return count

    def reply(
        self,
        parts: Sequence[Part],
        prompt: Prompt,
        context_tokens: int,
        deadline: Deadline,
        on_text: OnText,
    ) -> bool:
        """Stream the reply. The deadline is checked between pictures and between tokens."""
        decoder = Decoder(self._tokenizer, prompt, deadline, on_text)
        self._resize(context_tokens)
        *prefix, question = split_passages(parts, self._template)
        position = self._rewind_to(prefix, deadline)
        with self._chunks(question) as chunks:
            self._read(chunks, position, deadline)
        while True:
            logits = llama_cpp.llama_get_logits_ith(self._context, -1)
            token = decoder.choose(np.ctypeslib.as_array(logits, (self._vocabulary_size,)))
            if decoder.done:
                return decoder.is_cut
            tokens = (llama_cpp.llama_token * 1)(token)
            if code := llama_cpp.llama_decode(
                self._context, llama_cpp.llama_batch_get_one(tokens, 1)
            ):
                raise BreakdownError(with_reason(f'llama.cpp failed (code {code})'))

    def _resize(self, tokens: int) -> None:
        """Have a KV cache of this size. The old one goes first, as both may not fit."""
        if tokens == self._context_tokens:
            return
        self._cache.close()
        self._kept.clear()
        self._context_tokens = 0
        options = llama_cpp.llama_context_default_params()
        options.n_ctx = tokens
        options.n_batch = options.n_ubatch = _BATCH_TOKENS
        options.n_threads = options.n_threads_batch = self._threads
        options.flash_attn_type = (
            llama_cpp.LLAMA_FLASH_ATTN_TYPE_ENABLED
            if self._gpu
            else llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED
        )
        self._context = llama_cpp.llama_init_from_model(self._model, options)
        if not self._context:
            raise ContextOverflowError(with_reason(f'llama.cpp has no room for {tokens} tokens'))
        self._cache.callback(llama_cpp.llama_free, self._context)
        self._context_tokens = tokens

    def _rewind_to(self, prefix: Sequence[Passage], deadline: Deadline) -> int:
        """Leave just the prefix in the KV cache, and return the position after it."""
        memory, kept = llama_cpp.llama_get_memory(self._context), self._kept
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
                *(
                    self._vision,
                    self._context,
                    chunk,
                    position.value,
                    0,
                    min(_BATCH_TOKENS, self._context_tokens),
                ),
                *(is_last, ctypes.byref(position)),
            ):
                raise BreakdownError(
                    with_reason(f'llama.cpp could not read the prompt (code {failure})')
                )
        return int(position.value)

    def _load_model(self, files: GgufFiles) -> Any:
        options = llama_cpp.llama_model_default_params()
        self._devices = (ctypes.c_void_p * 2)(self._gpu, None)  # A null ends the list.
        options.devices = ctypes.addressof(self._devices)
        options.n_gpu_layers = _EVERY_LAYER if self._gpu else 0
        model = llama_cpp.llama_model_load_from_file(bytes(files.model), options)
        if not model:
            raise ModelError(with_reason(f'llama.cpp cannot load {files.model}'))
        self._owned.callback(llama_cpp.llama_model_free, model)
        return model

    def _load_vision(self, files: GgufFiles) -> Any:
        options = mtmd.mtmd_context_params_default()
        options.use_gpu, options.device = bool(self._gpu), self._gpu
        options.n_threads = self._threads
        options.print_timings = options.warmup = False
        vision = mtmd.mtmd_init_from_file(bytes(files.projector), self._model, options)
        if not vision:
            raise ModelError(with_reason(f'llama.cpp cannot load {files.projector}'))
        self._owned.callback(mtmd.mtmd_free, vision)
        if not mtmd.mtmd_support_vision(vision):
            raise ModelError(f'{files.projector} is not a vision encoder for {files.model.name}')
        return vision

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
                raise ModelError(
                    with_reason(f'llama.cpp could not tokenize the prompt (code {failure})')
                )
            yield chunks
