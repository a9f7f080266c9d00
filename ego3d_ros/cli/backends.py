"""Where `ego3d ask` sends its questions: to a reasoner of its own, or to the running nodes."""

import json
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ego3d_ros.cli.live import needing_ros
from ego3d_ros.cli.progress import track
from ego3d_ros.cli.prompt import Ask
from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.map_json import read_last_map
from ego3d_ros.core.scene import Scene
from ego3d_ros.memory.store.schema import is_memory
from ego3d_ros.pipeline.conversation import Conversation
from ego3d_ros.pipeline.query_text import with_request
from ego3d_ros.pipeline.reasoner import MapScene, build_reasoner, local_vlm
from ego3d_ros.query.progress import OnProgress, reporting


@dataclass(frozen=True)
class RecordingChoice:
    """A recording, and which part of it to map. With one of `agents`, the maps are its own."""

    path: Path
    scene: str | None
    lidar: bool
    frames: int | None
    agents: Sequence[str]


@contextmanager
def ask_in_process(
    template: Question,
    values: Mapping[str, object],
    *,
    source: RecordingChoice | None,
    map_file: Path | None,
    memory: Path | None,
    with_vlm: bool,
) -> Iterator[Ask]:
    """Yield a way to ask. Each question takes all but its text from `template`."""
    if map_file and is_memory(map_file):
        raise InputError(f'{map_file} is a memory: give it as --memory')
    seen: Scene | None = MapScene(read_last_map(map_file)) if map_file else None
    vlm = local_vlm(values) if with_vlm else None
    # First, so that a bad memory file is refused before minutes of perception.
    with closing(build_reasoner(values, scene=None, memory=memory, vlm=vlm)) as reasoner:
        if source:
            seen = _perceive(source, values)
        conversation = Conversation()

        def ask(text: str, on_progress: OnProgress | None) -> Answer:
            question = conversation.in_context(replace(template, text=text))
            with reporting(on_progress):
                return conversation.note(reasoner.about(seen).ask(question))

        yield ask


@contextmanager
def ask_the_nodes(template: Question, namespace: str) -> Iterator[Ask]:
    """Yield a way to ask the reasoner in a namespace."""
    with needing_ros('--live'):
        from ego3d_ros.client import Client

    with Client(namespace) as client:

        def ask(text: str, on_progress: OnProgress | None) -> Answer:
            if template.query:
                query = with_request(json.loads(template.query), template)
                return client.run(query, timeout_s=template.timeout_s)
            return client.ask(
                text,
                options=template.options,
                agents=template.agents,
                reference_frame=template.reference_frame,
                mode=template.mode,
                timeout_s=template.timeout_s,
                on_progress=on_progress,
            )

        yield ask


def _perceive(source: RecordingChoice, values: Mapping[str, object]) -> Scene:
    from ego3d_ros.cli.sources import open_source
    from ego3d_ros.pipeline.playback import play

    agent = source.agents[0] if len(source.agents) == 1 else 'ego'
    recording, perceiver = open_source(
        source.path, values, scene=source.scene, lidar=source.lidar, agent=agent
    )
    deque(play(recording, perceiver, values, frames=source.frames, track=track), maxlen=0)
    return perceiver
