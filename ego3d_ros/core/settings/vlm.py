"""Parameters of the vision-language model."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from ego3d_ros.core.settings.base import Settings
from ego3d_ros.core.settings.profiles import ProfileChoice


class VlmSettings(Settings):
    """Parameters of the vision-language model."""

    profile: ProfileChoice = 'auto'
    """Which models to use; `auto` follows the hardware."""
    device: str = Field('auto', pattern=r'^(auto|cpu|cuda(:\d+)?)$')
    """Where the networks run. Profiles `jetson` and `gpu` use the CPU only if this says `cpu`."""
    vlm_backend: Literal['auto', 'llama_cpp', 'transformers', 'openai'] = 'auto'
    """What runs the VLM; `auto` follows `vlm_url`, then `vlm_model`, then the profile."""
    vlm_model: str = ''
    """Hub name, folder or GGUF file, or the model's name on the server; empty for the profile's."""
    vlm_quantisation: str = Field('', pattern=r'^\w*$')
    """Which GGUF file to take, such as `Q8_0`; empty prefers `Q4_K_M`."""
    vlm_projector: str = ''
    """The GGUF file of the vision encoder (mmproj); empty for the one beside the model."""
    vlm_url: str = ''
    """The base URL of an OpenAI-compatible server, usually ending in `/v1`."""
    vlm_api_key_variable: str = ''
    """The name of the environment variable that holds the server's key, if it needs one."""
    vlm_context_tokens: int = Field(4096, ge=256, le=1_048_576)
    """The most tokens in a prompt and its reply; at most the server's own limit."""
    vlm_long_context_tokens: int = Field(49152, ge=256, le=1_048_576)
    """The same for modes `ego3d_vlm` and `egomas`, and for a model's thinking. The memory for it
    is taken only as a prompt needs it."""
    vlm_threads: int = Field(0, ge=0, le=1024)
    """CPU threads for llama.cpp; 0 for `OMP_NUM_THREADS` or one a core, up to 8."""
    vlm_queue_size: int = Field(8, ge=1, le=1000)
    """How many prompts may wait for the `vlm` node before it answers `busy`."""
    vlm_caption_share: float = Field(0.25, ge=0.01, le=1)
    """The share of the time that captions may work for; they rest in between, for perception."""
    vlm_hang_s: float = Field(120.0, gt=0, le=86400)
    """How long the model may produce nothing before the `vlm` node restarts."""

    @field_validator('vlm_url')
    @classmethod
    def _is_web_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if url and (parts.scheme not in ('http', 'https') or not parts.hostname):
            raise ValueError('needs to start with http:// or https:// and name a host')
        if parts.username or parts.query or parts.port == 0:
            raise ValueError('takes only a host, a port and a path; see vlm_api_key_variable')
        return url.rstrip('/')

    @model_validator(mode='after')
    def _has_a_server(self) -> 'VlmSettings':
        if self.vlm_backend == 'openai' and not self.vlm_url:
            raise ValueError("parameter 'vlm_url' is needed when 'vlm_backend' is openai")
        return self
