"""A VLM run by transformers, which needs no compiler."""

import copy
import inspect
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import llguidance.hf
import torch
import transformers
from torch.nn.attention import SDPBackend, sdpa_kernel

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.vlm import Prompt
from ego3d_ros.models.torch_runtime import load_network, load_part, one_line
from ego3d_ros.models.vlm.backend import BreakdownError, OnText
from ego3d_ros.models.vlm.chat_template import ChatTemplate
from ego3d_ros.models.vlm.decoder import Decoder
from ego3d_ros.models.vlm.prompt_layout import Part, Passage, shared_start, split_passages

# Not cuDNN's, which compiles a plan for each length of text that it has not met.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class TransformersBackend:
    """Any checkpoint that `AutoModelForImageTextToText` loads and that has a chat template."""

    def __init__(self, folder: Path, device: str) -> None:
        self._processor = load_part(transformers.AutoProcessor, folder)
        pictures = getattr(self._processor, 'image_processor', None)
        if pictures is None or not getattr(self._processor, 'chat_template', None):
            raise ModelError(f'the model in {folder} is not a vision-language chat model')
        if hasattr(pictures, 'do_image_splitting'):
            # Pictures are small already; tiles of each would cost over ten times as much.
            pictures.do_image_splitting = False
            pictures.size = dict(pictures.max_image_size)
        # Most CPUs emulate bfloat16, several times more slowly than they run float32.
        dtype = torch.float32 if device == 'cpu' else 'auto'
        loader = transformers.AutoModelForImageTextToText
        self._network = network = load_network(loader, folder, device, dtype)
        text_config = network.config.get_text_config()
        self.longest_tokens: int | None = getattr(text_config, 'max_position_embeddings', None)
        self._template = ChatTemplate(
            str(self._processor.chat_template),
            partial(self._processor.apply_chat_template, add_generation_prompt=True),
            str(getattr(self._processor, 'image_token', '<image>')),
            {'type': 'image'},
        )
        self._tokenizer = llguidance.hf.from_tokenizer(
            self._processor.tokenizer, eos_token=network.generation_config.eos_token_id
        )
        renamed = 'cache' in inspect.signature(network.forward).parameters
        self._cache_name = 'cache' if renamed else 'past_key_values'
        self._kept: list[tuple[Passage, Any]] = []  # With the KV cache up to the end of each.
        self._opening: tuple[Passage, Any] | None = None

    def count_parameters(self, deadline: Deadline) -> float:
        """Return the size of the model."""
        return float(self._network.num_parameters())

    def count_tokens(self, parts: Sequence[Part]) -> int:
        """Return the tokens in the message, exactly."""
        passages = split_passages(parts, self._template)
        return sum(int(each['input_ids'].shape[1]) for each in self._encode(passages))

    def reply(
        self,
        parts: Sequence[Part],
        prompt: Prompt,
        context_tokens: int,
        deadline: Deadline,
        on_text: OnText,
    ) -> bool:
        """Stream the reply. The deadline is checked before every layer."""
        decoder = Decoder(self._tokenizer, prompt, deadline, on_text)

        def choose(_: Any, logits: Any) -> Any:
            only = torch.full_like(logits, -torch.inf)
            only[0, decoder.choose(logits[0].float().cpu().numpy())] = 0
            return only

        def is_done(tokens: Any, *_: Any, **__: Any) -> Any:
            return torch.tensor([decoder.done], device=tokens.device)

        passages = split_passages(parts, self._template)
        inputs = self._encode(passages)
        del self._kept[shared_start(passages[:-1], [passage for passage, _ in self._kept]) :]
        hooks = [
            layer.register_forward_pre_hook(lambda *_: deadline.check())
            for module in self._network.modules()
            if isinstance(module, torch.nn.ModuleList)
            for layer in module
        ]
        try:
            with torch.inference_mode(), sdpa_kernel(_ATTENTION):
                for at in range(len(self._kept), len(passages) - 1):
                    read = self._generate(inputs[: at + 1], max_new_tokens=1)
                    self._kept.append((passages[at], read[self._cache_name]))
                self._generate(
                    inputs,
                    max_new_tokens=prompt.max_tokens,
                    logits_processor=[choose],
                    stopping_criteria=[is_done],
                )
        except (RuntimeError, ValueError, MemoryError) as error:
            self._kept.clear()  # The memory may be what the next prompt lacks.
            raise BreakdownError(f'the VLM failed: {one_line(error)}') from error
        finally:
            for hook in hooks:
                hook.remove()
        return decoder.is_cut

    def _generate(self, inputs: Sequence[Any], **options: object) -> Any:
        """Read the last passage after those that are kept. `generate` knows a model's positions."""
        network = self._network
        if self._kept:
            tokens = torch.cat([each['input_ids'] for each in inputs], dim=1).to(network.device)
            # Cropping cannot undo a reply stopped between layers, nor a sliding window.
            given = {'input_ids': tokens, 'attention_mask': torch.ones_like(tokens)}
            given[self._cache_name] = copy.deepcopy(self._kept[-1][1])
        else:
            given = copy.copy(inputs[0]).to(network.device, network.dtype)
        return network.generate(
            **given,
            **options,
            use_cache=True,
            do_sample=False,
            repetition_penalty=1.0,
            return_dict_in_generate=True,
        )

    def _encode(self, passages: Sequence[Passage]) -> list[Any]:
        """Return the network's inputs for each passage. Those with the pictures are kept."""
        first, *rest = passages
        tokenizer = self._processor.tokenizer
        try:
            if self._opening is None or self._opening[0] != first:
                begun = tokenizer.bos_token and first.text.startswith(tokenizer.bos_token)
                inputs = self._processor(
                    text=[first.text],
                    images=[[photo.image for photo in first.photos]] if first.photos else None,
                    add_special_tokens=not begun,
                    return_tensors='pt',
                )
                self._opening = first, inputs
            return [self._opening[1]] + [
                tokenizer(each.text, add_special_tokens=False, return_tensors='pt') for each in rest
            ]
        except ValueError as error:
            raise ModelError(f'the VLM cannot read the prompt: {error}') from error
