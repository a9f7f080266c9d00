import subprocess
import sys

import huggingface_hub
import pytest

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, ModelError
from ego3d_ros.core.settings.profiles import PROFILES
from ego3d_ros.core.settings.vlm import VlmSettings
from ego3d_ros.core.vlm import Prompt
from ego3d_ros.models.vlm import gguf_files, loader
from ego3d_ros.models.vlm.gguf_files import find_gguf
from ego3d_ros.models.vlm.loader import LazyVlm, describe_vlm, load_vlm

# As Qwen names them in its GGUF repositories.
RELEASE = (
    *(f'Qwen3VL-8B-Instruct-{kind}.gguf' for kind in ('F16', 'Q4_K_M', 'Q8_0')),
    *(f'mmproj-Qwen3VL-8B-Instruct-{kind}.gguf' for kind in ('F16', 'Q8_0')),
)
USUAL = ('Qwen3VL-8B-Instruct-Q4_K_M.gguf', 'mmproj-Qwen3VL-8B-Instruct-F16.gguf')


def holding(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).touch()
    return folder


def found(*arguments):
    files = find_gguf(*map(str, arguments))
    return files.model.name, files.projector.name


def test_files_are_chosen_from_a_folder_or_beside_a_file(tmp_path):
    folder = holding(tmp_path / 'my [models]', RELEASE)
    assert found(folder) == USUAL
    assert found(folder, 'q8_0') == (RELEASE[2], USUAL[1])
    assert found(folder / RELEASE[0], '', folder / RELEASE[4]) == (RELEASE[0], RELEASE[4])


def test_a_split_model_starts_at_its_first_shard(tmp_path):
    shards = ['m-Q8_0-00001-of-00002.gguf', 'm-Q8_0-00002-of-00002.gguf']
    holding(tmp_path, [*shards, 'mmproj-BF16.gguf', 'mmproj-F16.gguf'])
    assert found(tmp_path) == (shards[0], 'mmproj-F16.gguf')


@pytest.mark.parametrize(
    ('names', 'quantisation', 'words'),
    [
        ((), '', 'no GGUF model'),
        (RELEASE, 'Q2_K', 'no Q2_K model, only Qwen'),
        (('m.gguf',), '', 'vlm_projector'),
        (('a-Q4_K_M.gguf', 'b-Q4_K_M.gguf', 'mmproj.gguf'), '', 'name one in vlm_model'),
        (('m-00001-of-00002.gguf', 'mmproj.gguf'), '', 'lacks m-00002'),
    ],
)
def test_what_is_missing_or_unclear_is_named(tmp_path, names, quantisation, words):
    with pytest.raises(ModelError, match=words):
        found(holding(tmp_path, names), quantisation)


def test_a_repository_gives_two_files_and_then_works_offline(tmp_path, monkeypatch):
    """The listing and the download are stand-ins; the hub's own client reads the cache."""
    repository, commit, calls = tmp_path / 'models--maker--vlm-GGUF', '0' * 40, []

    def download(_name, patterns, required):
        (holding(repository / 'refs', ()) / 'main').write_text(commit)
        calls.append(tuple(patterns))
        return holding(repository / 'snapshots' / commit, required)

    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_CACHE', str(tmp_path))
    monkeypatch.setattr(huggingface_hub, 'list_repo_files', lambda _: ['README.md', *RELEASE])
    monkeypatch.setattr(gguf_files, 'fetch', download)
    assert found('maker/vlm-GGUF') == found('maker/vlm-GGUF') == USUAL
    assert calls == [USUAL]


@pytest.mark.parametrize(
    ('values', 'described'),
    [
        ({'profile': 'cpu'}, 'transformers: HuggingFaceTB/SmolVLM-256M-Instruct'),
        ({'profile': 'jetson'}, 'llama_cpp: Qwen/Qwen3-VL-2B-Instruct-GGUF'),
        ({'profile': 'cpu', 'vlm_model': 'maker/vlm-GGUF'}, 'llama_cpp: maker/vlm-GGUF'),
        ({'profile': 'gpu', 'vlm_model': 'maker/vlm'}, 'transformers: maker/vlm'),
        ({'profile': 'gpu', 'vlm_url': 'http://base.invalid/v1'}, 'openai: http://base.invalid/v1'),
    ],
)
def test_the_back_end_follows_the_settings(values, described):
    assert describe_vlm(VlmSettings.parse(values)) == described


@pytest.mark.parametrize(
    'values',
    [
        {'vlm_backend': 'openai'},
        {'vlm_url': 'base.invalid:8080'},
        {'vlm_url': 'http://base.invalid:port'},
        {'vlm_url': 'http://me:secret@base.invalid'},
    ],
)
def test_a_server_needs_a_usable_address(values):
    with pytest.raises(InputError, match='vlm_url'):
        VlmSettings.parse(values)


def test_without_llama_cpp_the_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, 'ego3d_ros.models.vlm.llama_backend', raising=False)
    monkeypatch.setitem(sys.modules, 'llama_cpp', None)
    with pytest.raises(ModelError, match='extra "llama"'):
        load_vlm(VlmSettings(vlm_model='model.gguf'))


def test_a_failed_load_is_remembered_and_later_tried_again(monkeypatch):
    outcomes = [ModelError('no network'), 'the model']

    def load(_settings):
        if isinstance(outcome := outcomes.pop(0), ModelError):
            raise outcome
        return outcome

    monkeypatch.setattr(loader, 'load_vlm', load)
    vlm = LazyVlm(VlmSettings())
    for _ in range(2):
        with pytest.raises(ModelError, match='no network'):
            vlm.generate(Prompt(text='?'), Deadline())
    assert (vlm.loaded, vlm.problem) == (False, 'no network')
    later_s = loader.time.monotonic() + 3600
    monkeypatch.setattr(loader.time, 'monotonic', lambda: later_s)
    assert (vlm.load(), vlm.loaded, vlm.problem) == ('the model', True, '')


def test_nothing_heavy_is_imported_before_the_first_prompt():
    code = (
        'import sys; from ego3d_ros.models.vlm.loader import LazyVlm, VlmSettings; '
        'LazyVlm(VlmSettings()); print({"torch", "transformers", "llama_cpp"} & set(sys.modules))'
    )
    assert subprocess.check_output([sys.executable, '-c', code], text=True) == 'set()\n'


@pytest.mark.parametrize(
    ('values', 'size'),
    [
        ({}, '2B'),
        ({'device': 'cuda:1'}, '4B'),
        ({'device': 'cuda:2'}, '8B'),
        ({'profile': 'gpu'}, '8B'),
    ],
)
def test_auto_takes_the_model_that_the_card_holds(monkeypatch, values, size):
    monkeypatch.setattr(loader, 'resolve_profile', lambda _: PROFILES['gpu'])
    monkeypatch.setattr(loader, 'gpu_memory_gb', [8.4, 12.6, 16.9].__getitem__)
    assert f'-{size}-' in describe_vlm(VlmSettings(**values))
