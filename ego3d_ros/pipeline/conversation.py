"""What one caller last asked, for "and the truck?", "how far is it?" and "go there"."""

import json
from dataclasses import replace

from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.query.frontends.conversation import last_query, refers_back
from ego3d_ros.query.limits import what_is_wrong
from ego3d_ros.query.request import REQUEST_FIELDS
from ego3d_ros.query.tokens import tokenise


class Conversation:
    """Safe from any thread: its only state is one string, which is replaced whole."""

    def __init__(self) -> None:
        self._last_query = ''

    def in_context(self, question: Question) -> Question:
        """Return a question with the last query beside it, if its words may need that."""
        last = self._last_query
        if not last or question.query or what_is_wrong(question):
            return question
        return replace(question, query=last) if refers_back(tokenise(question.text)) else question

    def note(self, answer: Answer) -> Answer:
        """Make an answer the one that follow-ups go on from, unless it was refused. Return it."""
        if last := last_query(answer):
            # One call's arguments must not silently narrow the next call.
            kept = {k: v for k, v in json.loads(last).items() if k not in REQUEST_FIELDS}
            self._last_query = json.dumps(kept, ensure_ascii=False, separators=(',', ':'))
        return answer
