"""The time from an open question to the VLM's first token, beside showing it every view."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from ego3d_benchmarks.speed.stock import StockVlm
from ego3d_benchmarks.speed.timing import Figures, spread
from ego3d_ros.core.answer import Question
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.settings.vlm import VlmSettings
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.core.vlm import Prompt, Reply, Vlm
from ego3d_ros.models.vlm.loader import describe_vlm, fetch_vlm, load_vlm
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.perception.pictures import make_picture
from ego3d_ros.pipeline.reasoner import build_reasoner

_PLACES = ('ahead', 'behind', 'on the left')
_FIRST = 'What is the road surface like {}?'
_FOLLOW_UP = 'Describe the view {}.'
_LATER = 'What is the light like {}?'
_NO_PLACE = ('What is the weather like?', 'Describe the scene.', 'What is the light like?')
_WARM_UP = Prompt(text='Say hello.', max_tokens=4)
_LATER_S = 3.0
_NOISE_LEVELS = 2.0


class _Stopwatch:
    """A `Vlm` that notes the last prompt and when its reply began, and cuts that reply short."""

    def __init__(self, vlm: Vlm) -> None:
        self.prompt = _WARM_UP
        self.first_token_at_s: float | None = None
        self._vlm = vlm

    def generate(
        self, prompt: Prompt, deadline: Deadline, on_text: Callable[[str], None] | None = None
    ) -> Reply:
        """See `Vlm`."""

        def note(piece: str) -> None:
            if piece:
                self.first_token_at_s = self.first_token_at_s or time.perf_counter()

        self.prompt, self.first_token_at_s = prompt, None
        if prompt.schema is not None:
            return self._vlm.generate(prompt, deadline, note)
        reply = self._vlm.generate(replace(prompt, max_tokens=_WARM_UP.max_tokens), deadline, note)
        # Or the reasoner would ask again, for a sentence that only this has left unfinished.
        return replace(reply, text=f'{reply.text}.', is_cut=False)


def time_first_tokens(
    values: Mapping[str, object], scene: Perceiver, frame_set: FrameSet, device: str, repeats: int
) -> Figures:
    """Ask about up to `repeats` directions, three times each, and as often about none.

    `scene` has seen `frame_set`.
    """
    settings = VlmSettings.pick(values)
    watch = _Stopwatch(load_vlm(settings))
    watch.generate(_WARM_UP, Deadline())
    baseline_name, baseline_s = _baseline(settings, watch, device)
    reasoner = build_reasoner(values, scene=scene, vlm=watch)

    def ask(text: str) -> tuple[float, Prompt]:
        watch.first_token_at_s, started_s = None, time.perf_counter()
        answer = reasoner.ask(Question(text=text), Deadline())
        if watch.first_token_at_s is None or not watch.prompt.pictures:
            raise UnavailableError(f"the VLM was not shown '{text}': {answer.text}")
        return watch.first_token_at_s - started_s, watch.prompt

    rows: list[tuple[float, float, float, float, int]] = []
    refusal, random = None, np.random.default_rng(0)
    for place in _PLACES[:repeats]:
        try:
            first_s, prompt = ask(_FIRST.format(place))
            follow_up_s, _ = ask(_FOLLOW_UP.format(place))
        except UnavailableError as error:  # A rig need not look that way.
            refusal = error
            continue
        scene.process(_standing_still(frame_set, (len(rows) + 1) * _LATER_S, random))
        later_s, _ = ask(_LATER.format(place))
        theirs_s = baseline_s(prompt, frame_set)
        rows.append((first_s, follow_up_s, later_s, theirs_s, len(prompt.pictures)))
    if refusal and not rows:
        raise refusal
    firsts_s, follow_ups_s, laters_s, baselines_s, pictures = zip(*rows, strict=True)
    every_view = []
    for text in _NO_PLACE[:repeats]:
        watch.generate(_WARM_UP, Deadline())  # So that no earlier picture is kept.
        ours_s, prompt = ask(text)
        every_view.append((ours_s, baseline_s(prompt, frame_set)))
    every_view_s, their_every_view_s = zip(*every_view, strict=True)
    return {
        'model': describe_vlm(settings),
        'first_token': spread(firsts_s),
        'follow_up': spread(follow_ups_s),
        'follow_up_on_a_later_map_of_a_still_scene': spread(laters_s),
        'pictures_shown': list(pictures),
        'first_token_with_no_direction_named': spread(every_view_s),
        'baseline': spread(baselines_s),
        'baseline_with_no_direction_named': spread(their_every_view_s),
        'baseline_runs_on': baseline_name,
    }


def _standing_still(frame_set: FrameSet, after_s: float, random: np.random.Generator) -> FrameSet:
    """Return what the cameras would give if nothing moved: the same, with other noise."""
    frames = []
    for frame in frame_set.frames:
        image = frame.decode()
        noisy = (image + random.normal(0.5, _NOISE_LEVELS, image.shape)).clip(0, 255)
        stamp_ns, decode = frame.stamp_ns + to_ns(after_s), noisy.astype(np.uint8).copy
        frames.append(replace(frame, stamp_ns=stamp_ns, decode=decode, decode_reduced=None))
    return replace(frame_set, stamp_ns=frame_set.stamp_ns + to_ns(after_s), frames=tuple(frames))


def _baseline(
    settings: VlmSettings, watch: _Stopwatch, device: str
) -> tuple[str, Callable[[Prompt, FrameSet], float]]:
    if describe_vlm(settings).startswith('transformers:') and (folder := fetch_vlm(settings)):
        return 'stock transformers, fp32', StockVlm(folder, device).first_token_s
    name = 'the same back end, since transformers does not run this model'
    return name, partial(_with_every_view, watch)


def _with_every_view(watch: _Stopwatch, prompt: Prompt, frame_set: FrameSet) -> float:
    images = {frame.camera: frame.decode() for frame in frame_set.frames}
    watch.generate(_WARM_UP, Deadline())  # So that no earlier prefix is kept.
    started_s = time.perf_counter()
    pictures = tuple(make_picture(image, camera) for camera, image in images.items())
    watch.generate(replace(prompt, pictures=pictures), Deadline())
    return (watch.first_token_at_s or time.perf_counter()) - started_s
