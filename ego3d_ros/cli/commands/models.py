"""`ego3d models`."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Annotated

import typer

from ego3d_ros.cli.groups import models_app
from ego3d_ros.cli.options import NoVlmOption, ParamsOption, ProfileOption, SetOption
from ego3d_ros.cli.printing import say
from ego3d_ros.core.errors import InputError, ModelError


@models_app.command()
def pull(
    profile: ProfileOption = None,
    no_vlm: NoVlmOption = False,
    image_size: Annotated[
        list[str] | None,
        typer.Option(help='WxH of the upright images that engines are built for; 1280x720.'),
    ] = None,
    params_file: ParamsOption = None,
    overrides: SetOption = None,
) -> None:
    """Download a profile's models for use offline, and on a GPU build their engines."""
    from ego3d_ros.core.settings.perception import PerceptionSettings
    from ego3d_ros.pipeline.parameters import load_parameters
    from ego3d_ros.pipeline.perceiver import build_runtimes, builds_ahead

    sizes = [_read_size(text) for text in image_size or ['1280x720']]
    values = load_parameters(params_file, overrides, profile=profile)
    problems = []
    for role, name, download in _downloads(values, with_vlm=not no_vlm):
        try:
            download()
        except ModelError as error:
            problems.append(str(error))
        else:
            say(f'{role:<9} {name}', flush=True)
    if problems:
        raise ModelError('; '.join(problems))
    if builds_ahead(settings := PerceptionSettings.pick(values)):
        build_runtimes(settings, sizes)


def _read_size(text: str) -> tuple[int, int]:
    if not (size := re.fullmatch(r'([1-9]\d{1,3})x([1-9]\d{1,3})', text.strip().lower())):
        raise InputError(f"--image-size is '{text}', and should be like 1280x720")
    return int(size[1]), int(size[2])


def _downloads(
    values: Mapping[str, object], *, with_vlm: bool
) -> Iterator[tuple[str, str, Callable[[], object]]]:
    from ego3d_ros.core.settings.history import HistorySettings
    from ego3d_ros.core.settings.perception import PerceptionSettings
    from ego3d_ros.core.settings.vlm import VlmSettings
    from ego3d_ros.models.embedder import Embedder
    from ego3d_ros.models.hub import fetch
    from ego3d_ros.models.vlm.loader import describe_vlm, fetch_vlm
    from ego3d_ros.pipeline.perceiver import model_names

    for role, name in model_names(PerceptionSettings.pick(values)).items():
        yield role, name, partial(fetch, name)
    if (embedder := HistorySettings.pick(values).embedding_model) != 'none':
        yield 'embedder', embedder, partial(Embedder, embedder)
    if with_vlm and values.get('vlm') != 'none':
        vlm = VlmSettings.pick(values)
        yield 'vlm', describe_vlm(vlm), partial(fetch_vlm, vlm)
