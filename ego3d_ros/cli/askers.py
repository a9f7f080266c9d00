"""Where `ego3d ask` sends its questions: to a reasoner of its own, or to the running nodes."""

import json
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from ego3d_ros.cli.live import needing_ros
from ego3d_ros.cli.progress import track
from ego3d_ros.cli.prompt import Ask
from ego3d_ros.cli.targets import Target
from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.scene import Scene
from ego3d_ros.pipeline.conversation import Conversation
from ego3d_ros.pipeline.query_text import with_request
from ego3d_ros.pipeline.reasoner import MapScene, build_reasoner, local_vlm
from ego3d_ros.query.progress import OnProgress, reporting


@contextmanager
def ask_in_process(
    template: Question, values: Mapping[str, object], target: Target, agents: Sequence[str]
) -> Iterator[Ask]:
    """Yield a way to ask. Each question takes all but its text from `template`.

    With one of `agents`, a recording's maps are its own.
    """
    world = target.read_map()
    seen: Scene | None = MapScene(world) if world else None
    vlm = None if target.no_vlm else local_vlm(values)
    # First, so that a bad memory file is refused before minutes of perception.
    with closing(build_reasoner(values, scene=None, memory=target.memory, vlm=vlm)) as reasoner:
        if target.source:
            seen = _perceive(
                target.source, target, values, agents[0] if len(agents) == 1 else 'ego'
            )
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


def _perceive(source: Path, target: Target, values: Mapping[str, object], agent: str) -> Scene:
    from ego3d_ros.cli.sources import open_source
    from ego3d_ros.pipeline.playback import play

    recording, perceiver = open_source(
        source, values, scene=target.scene, lidar=target.lidar, agent=agent
    )
    deque(play(recording, perceiver, values, frames=target.frames, track=track), maxlen=0)
    return perceiver
