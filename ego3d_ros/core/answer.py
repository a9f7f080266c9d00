"""A question and its answer, as the service, the library and `--json` all see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ego3d_ros.core.bag_moment import BagMoment
from ego3d_ros.core.errors import Status
from ego3d_ros.core.notice import Notice
from ego3d_ros.core.pose import StampedPose

Method = Literal['geometry', 'memory', 'vlm', '']


@dataclass(frozen=True, kw_only=True)
class Question:
    """What is asked. Only `text` or `query` is needed.

    Attributes:
        query: A query as JSON. It is run, unless there is a `text`, which then goes on from it.
        options: Answers to choose between.
        agents: Whose memories to use; empty for all.
        start_ns: Ignore memories that end before this.
        end_ns: Ignore memories that start after this.
        reference_frame: Measure from this frame or camera instead of the base frame.
        mode: `auto`, `ego3d_vlm` or `egomas`.
        timeout_s: `None` for the reasoner's default.
        now_ns: What "now" means; `None` for the last stamp in the data.
    """

    text: str = ''
    query: str = ''
    options: Sequence[str] = ()
    agents: Sequence[str] = ()
    start_ns: int | None = None
    end_ns: int | None = None
    reference_frame: str = ''
    mode: str = 'auto'
    timeout_s: float | None = None
    now_ns: int | None = None

    def __post_init__(self) -> None:
        """A string is a sequence of strings too, so no type checker catches this slip."""
        for name in ('options', 'agents'):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """An object or an episode that an answer rests on.

    Attributes:
        time_ns: When the object was last seen, or the episode started.
        end_ns: When the episode ended.
        text: The object's colour and label, or the episode's text.
        thumbnail: A JPEG, where the memory kept one.
        bag: Where `time_ns` is in the bag that this was remembered from, if it was.
    """

    kind: Literal['object', 'episode']
    id: str
    agent: str
    time_ns: int
    end_ns: int | None = None
    text: str = ''
    place: str = ''
    pose: StampedPose | None = None
    thumbnail: bytes = b''
    bag: BagMoment | None = None


@dataclass(frozen=True, kw_only=True)
class Answer:
    """The reply to a question, which always has a status and a sentence.

    Attributes:
        value: In SI units; yes or no is 1 or 0 with unit `bool`.
        unit: `m`, `rad`, `s`, `m/s`, `count`, `fraction` or `bool`.
        choice: An index into the question's options.
        candidates: What an `ambiguous` question could have meant.
        plan_json: The whole query that ran, which can be run again.
    """

    status: Status
    text: str
    value: float | None = None
    stddev: float | None = None
    unit: str = ''
    choice: int | None = None
    pose: StampedPose | None = None
    time_ns: int | None = None
    method: Method = ''
    evidence: tuple[Evidence, ...] = ()
    candidates: tuple[Evidence, ...] = ()
    warnings: tuple[Notice, ...] = ()
    plan_json: str = ''


@dataclass(frozen=True)
class Progress:
    """How far a question has come.

    Attributes:
        text: All that the VLM has written so far. A draft, which the answer's text replaces.
    """

    stage: Literal['waiting', 'reasoning', 'forwarded', 'generating']
    text: str = ''
