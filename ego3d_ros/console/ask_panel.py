"""Where questions are typed, and their answers shown."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from nicegui import ui

from ego3d_ros.backend.edits import add_place
from ego3d_ros.console.browser_tab import BrowserTab
from ego3d_ros.console.suggestions import is_standing, suggestions
from ego3d_ros.console.widgets import (
    Entry,
    box,
    button,
    chooser,
    offer,
    picture,
    row_button,
    text,
)
from ego3d_ros.core.answer import Answer, Evidence, Progress, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.place_names import place_named_by
from ego3d_ros.pipeline.conversation import Conversation
from ego3d_ros.query.limits import MAX_QUESTION_CHARACTERS
from ego3d_ros.query.render.paraphrase import understood

_MOST_CARDS = 30
_EVIDENCE_SHOWN = 4
_SLOW_S = 3.0
_SHOW_TOP = 'requestAnimationFrame(() => getHtmlElement(%d).scrollIntoView())'
_STATUSES = {
    'ambiguous': 'Several things fit', 'not_found': 'Not found', 'no_data': 'Cannot tell',
    'unsupported': 'Not understood', 'invalid': 'Cannot be asked', 'busy': 'Busy',
    'timeout': 'Took too long',
}  # fmt: skip
_METHODS = {'geometry': 'Measured', 'memory': 'Remembered', 'vlm': 'From the language model'}
_STAGES = {
    'waiting': 'Waiting its turn', 'reasoning': 'Working it out', 'forwarded': 'Asking the fleet',
    'generating': 'The language model is writing',
}  # fmt: skip


class AskPanel:
    """Has a conversation of its own, and takes one question at a time."""

    def __init__(
        self,
        tab: BrowserTab,
        light: Callable[[Sequence[Evidence], bool], object],
        watch: Callable[[str], Awaitable[str]],
    ) -> None:
        """`light` is given evidence to show, and whether the person picked it."""
        self._tab = tab
        self._light = light
        self._watch = watch
        self._conversation = Conversation()
        self._world: CognitiveMap | None = None
        self._last: Answer | None = None
        self._asked: set[str] = set()
        self._suggested_for: object = None
        self._asking: asyncio.Task[None] | None = None
        with box('ask', 'aside', aria_label='Questions'):
            with box('log-scroll'):
                self._log = box('log', role='log')
            self._suggestions = box('suggestions')
            self._scope = chooser('Whom to ask', lambda _: None)
            Entry('Ask a question', MAX_QUESTION_CHARACTERS, 'Ask', self._begin)
        with self._log, box('welcome faint') as self._welcome:
            text('Ask in plain English', tag='h2')
            text('About what is around the robot, what is on the site, or what has happened. '
                 'What the answer rests on lights up in the pictures and on the map.')  # fmt: skip

    def address(self, robot: str) -> None:
        """Put questions to one robot, or with no name to them all."""
        if robot in self._scope.options:
            self._scope.value = robot

    def update(self, world: CognitiveMap | None) -> None:
        """Take the map on show. Suggestions change only after an answer, or with a new source."""
        names, contents = self._tab.robot_names, self._tab.contents
        own = (
            {name: f'Ask only {name}' for name in names} if len(names) > 1 or self._has_base else {}
        )
        offer(self._scope, {'': 'Ask about all robots', **own})
        self._world = world
        state = world and (world.agent, bool(world.objects)), contents and bool(contents.labels)
        if self._suggested_for != (state, self._last):
            self._suggested_for = state, self._last
            with self._suggestions.clear():
                for words in suggestions(world, contents, self._last, self._asked):
                    button(words, partial(self._begin, words), 'chip')

    @property
    def _has_base(self) -> bool:
        return any(each.is_base for each in self._tab.robots)

    async def _begin(self, words: str) -> str:
        if self._asking and not self._asking.done():
            return 'Wait for the answer, or stop it.'
        if name := place_named_by(words):
            return await self._tab.edit(
                partial(add_place, self._tab.backend, name, (), ('', '', ''))
            )
        self._asking = self._tab.start(self._ask(words))
        return ''

    async def _keep_watching(self, words: str) -> None:
        if refusal := await self._watch(words):
            self._tab.notify(refusal, 'warn')

    async def _ask(self, words: str) -> None:
        self._welcome.visible = False
        self._asked.add(words)
        for old in list(self._log)[1:-_MOST_CARDS]:
            old.delete()
        with self._log, box('card answer', 'article') as card:
            text(words, tag='h3')
            if await self._tab.call(is_standing, words, self._tab.contents):
                text('A watch', 'badge', 'span')
                text('That is about what has yet to happen. A watch raises an alert when it does.')
                button('Watch for this', partial(self._keep_watching, words), icon='notifications')
                return
            with box('pending') as pending, box('bar'):
                ui.spinner(size='18px', color='primary')
                stage = text(_STAGES['reasoning'], 'faint grow')
                button('Stop', lambda: wanted.cancel())
        progress, wanted, began_s = Progress('reasoning'), Deadline(), time.monotonic()

        def on_progress(new: Progress) -> None:
            nonlocal progress
            wanted.check()
            progress = new

        agents = [self._scope.value] if self._scope.value else []
        question = self._conversation.in_context(Question(text=words, agents=agents))
        job: asyncio.Future[Any] = asyncio.ensure_future(
            self._tab.attempt(self._tab.backend.ask, question, on_progress)
        )
        try:
            while not (wanted.expired or (await asyncio.wait([job], timeout=0.2))[0]):
                taken_s = time.monotonic() - began_s
                slow = f', {taken_s:.0f} s so far' if taken_s > _SLOW_S else ''
                stage.text = progress.text or _STAGES[progress.stage] + slow
        finally:
            wanted.cancel()
            job.cancel()
        pending.delete()
        with card:
            if not job.done():
                text('Stopped.', 'faint')
                return
            answer = job.result().value or Answer(status='no_data', text=job.result().problem)
            self._last = self._conversation.note(answer)
            self._show(answer)
        self.update(self._world)
        ui.run_javascript(_SHOW_TOP % card.id)
        self._light((*answer.evidence, *answer.candidates), False)

    def _show(self, answer: Answer) -> None:
        is_ok = answer.status == 'ok'
        badge = _METHODS.get(answer.method, 'Done') if is_ok else _STATUSES.get(answer.status, '?')
        text(badge, f'badge {"ok" if is_ok else "warn"}', 'span')
        text(answer.text, 'sentence', 'p')
        for warning in dict.fromkeys(each.text for each in answer.warnings):
            if warning not in answer.text:
                text(warning, 'warning', 'p')
        if said := understood(answer, self._tab.zone):
            text(f'Understood as asking {said}.', 'understood faint', 'p')
        cited = (*answer.evidence, *answer.candidates)
        for item in cited[:_EVIDENCE_SHOWN]:
            self._cite(item)
        if more := cited[_EVIDENCE_SHOWN:]:
            with box(tag='details'):
                text(f'{len(more)} more', 'faint', 'summary')
                for item in more:
                    self._cite(item)

    def _cite(self, item: Evidence) -> None:
        when = self._tab.span(item.time_ns, item.end_ns or item.time_ns)
        with row_button(partial(self._light, [item], True), 'evidence'):
            if item.thumbnail:
                picture(item.thumbnail, '', 'thumbnail')
            with box('grow'):
                text(item.text, 'clamped')
                text(f'{item.agent}, {when}', 'faint')
        if item.bag:  # Outside the button, whose text cannot be selected.
            text(item.bag.command, 'command faint', 'code')
