"""Stand-ins that give chosen replies and faults, which no real model can be made to give."""

import json
import re

from ego3d_ros.core.scene import Located
from ego3d_ros.core.vlm import Picture, Reply
from ego3d_ros.pipeline.reasoner import MapScene
from test.models.vlm.pictures import plain


def is_planning(prompt):
    return 'complete' in (prompt.schema or {}).get('properties', ())


class ScriptedVlm:
    """Stands in for a model that is large enough to judge, none of which the tests can download.

    It replies with a string or a `Reply`, a word at a time, with what a function makes of the
    prompt, or by raising. Asked for a query, it says that it needs looking or reading.
    """

    def __init__(self, reply):
        self._reply = reply
        self.prompts, self.planning_prompts = [], []

    def generate(self, prompt, deadline, on_text=None):
        if is_planning(prompt) and not isinstance(self._reply, Exception):
            self.planning_prompts.append(prompt)
            return Reply(json.dumps({'query': {'op': 'describe'}, 'complete': True}))
        self.prompts.append(prompt)
        if isinstance(self._reply, Exception):
            raise self._reply
        reply = self._reply(prompt) if callable(self._reply) else self._reply
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        for piece in re.findall(r'\s*\S+', reply.text) if on_text else ():
            on_text(piece)
        return reply


class ScriptedScene(MapScene):
    """A map with chosen hits for each phrase. A crop's bytes are its left edge."""

    def __init__(self, world, hits=None, frames=None):
        super().__init__(world)
        self._hits = hits or {}
        self._frames = frames or {}
        self.published = []

    def locate(self, pinned, phrase, deadline):
        return Located(tuple(self._hits.get(phrase, ())))

    def locate_as_published(self, pinned, mentions, deadline):
        self.published += mentions.phrases
        return Located(tuple(hit for each in mentions.phrases for hit in self._hits.get(each, ())))

    def views(self, pinned, requests, deadline):
        return tuple(
            Picture(r.label, bytes([int(r.crop[0])])) if r.crop else plain(0, r.label)
            for r in requests
        )

    def frame_pose(self, pinned, frame):
        return self._frames.get(frame)
