"""Turns a model's name into a local folder, using the network only for what is not cached."""

import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ego3d_ros.core.errors import ModelError

_log = logging.getLogger(__name__)

TRANSFORMERS_FILES = ('*.json', '*.txt', '*.jinja', '*.safetensors')
"""Weights only as safetensors: a pickle, or remote code, could run anything."""
_CHECKPOINT = ('config.json', '*.safetensors')


def cache_folder() -> Path:
    """Return where derived files are kept. All of it can be deleted."""
    return Path(os.environ.get('XDG_CACHE_HOME') or Path.home() / '.cache') / 'ego3d'


def fetch(
    name: str,
    patterns: Sequence[str] = TRANSFORMERS_FILES,
    required: Sequence[str] = _CHECKPOINT,
) -> Path:
    """Return the folder of a model, given as a folder or as a Hugging Face name.

    Args:
        name: The folder or name.
        patterns: Which files to download.
        required: Each of these globs must match, or the cached copy counts as incomplete.
    """
    local = Path(name).expanduser()
    if local.is_dir():
        return local
    if local.is_file():
        raise ModelError(
            f'{name} is a file, and a model is a transformers folder, with a config.json'
        )
    if is_path(name):
        raise ModelError(f'the model folder {name} does not exist')

    try:
        return _snapshot(name, patterns, required, offline=True)
    except (OSError, ValueError):
        _log.info('Downloading %s', name)
    try:
        return _snapshot(name, patterns, required, offline=False)
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        reason = str(error).strip().partition('\n')[0]
        raise ModelError(f'cannot download the model {name}: {reason}') from error


def is_fetched(name: str, required: Sequence[str] = _CHECKPOINT) -> bool:
    """Whether a model can be had without the network."""
    if Path(name).expanduser().exists():
        return True
    try:
        _snapshot(name, (), required, offline=True)
    except (OSError, ValueError):
        return False
    return True


def is_path(name: str) -> bool:
    """Whether a model's name can only mean a local file or folder."""
    return name.startswith(('/', '.', '~'))


def read_config(folder: Path, name: str = 'config.json') -> dict[str, Any]:
    """Return one of a checkpoint's JSON files."""
    try:
        return dict(json.loads((folder / name).read_text(encoding='utf-8')))
    except (OSError, ValueError) as error:
        raise ModelError(f'cannot read {name} of the model in {folder}: {error}') from error


def _snapshot(
    name: str, patterns: Sequence[str], required: Sequence[str], *, offline: bool
) -> Path:
    from huggingface_hub import snapshot_download

    found = snapshot_download(name, allow_patterns=list(patterns), local_files_only=offline)
    folder = Path(str(found))
    for pattern in required:
        if not any(folder.glob(pattern)):
            raise FileNotFoundError(f'it has no {pattern}')
    return folder
