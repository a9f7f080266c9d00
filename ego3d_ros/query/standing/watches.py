"""All the standing questions of one robot, or of the base."""

import zlib
from collections.abc import Callable
from dataclasses import replace

from ego3d_ros.core.alert import Alert
from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.records import MAX_NAME_CHARS
from ego3d_ros.core.settings.nodes import WatchSettings
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.query.limits import what_is_wrong
from ego3d_ros.query.reasoner import Reasoner
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.standing.watch import Watch

_MAX_HOLD_S = 3600


class Watches:
    """Passes every change to `on_alert`. Use it from one thread at a time, but for `alerts`."""

    def __init__(
        self,
        options: WatchSettings,
        reasoner: Callable[[], Reasoner],
        *,
        agent: str,
        on_alert: Callable[[Alert], None],
    ) -> None:
        self._options = options
        self._reasoner = reasoner
        self._agent = agent
        self._on_alert = on_alert
        self._watches: dict[str, Watch] = {}

    @property
    def alerts(self) -> list[Alert]:
        """The latest alert of each."""
        return [watch.latest for watch in list(self._watches.values()) if watch.latest]

    def add(
        self,
        question: Question,
        now_ns: int | None,
        *,
        watch_id: str = '',
        hold_s: float = 0.0,
        since_ns: int | None = None,
    ) -> Alert:
        """Start watching, and return the first alert. Adding the same again changes nothing.

        Raises:
            Refusal: It is malformed, not a condition, or one too many.
        """
        if problem := what_is_wrong(question) or _what_is_wrong(watch_id, hold_s):
            raise Refusal('invalid', problem)
        hold_ns = round((hold_s or self._options.watch_hold_s) * NS_PER_S)
        made_of = f'{question.text}\n{question.reference_frame}'.encode(errors='replace')
        watch_id = watch_id or f'watch_{zlib.crc32(made_of):08x}'
        known = self._watches.get(watch_id)
        if known and known.latest and (known.question, known.hold_ns) == (question, hold_ns):
            return known.latest
        if known is None and len(self._watches) >= self._options.max_watches:
            text = f'There are already {len(self._watches)} standing questions: max_watches.'
            raise Refusal('busy', text)
        watch = Watch(
            watch_id,
            question,
            hold_ns=hold_ns,
            since_ns=since_ns,
            reasoner=self._reasoner,
            agent=self._agent,
        )
        scene = self._reasoner().scene
        first = watch.check(scene.latest_map() if scene else None, now_ns)
        assert first is not None
        if first.answer.status == 'invalid':
            raise Refusal('invalid', first.answer.text)
        self._watches[watch_id] = watch
        self._on_alert(first)
        return first

    def remove(self, watch_id: str, now_ns: int | None) -> Alert:
        """Stop watching and return the alert that says so, or raise `Refusal`."""
        watch = self._watches.pop(watch_id, None)
        if watch is None or watch.latest is None:
            shown = watch_id[:MAX_NAME_CHARS]
            raise Refusal('not_found', f"There is no standing question with the id '{shown}'.")
        last = watch.latest
        removed = replace(
            last,
            state='removed',
            previous=last.state,
            time_ns=now_ns or last.time_ns,
            answer=Answer(status='no_data', text='No longer watching.'),
        )
        self._on_alert(removed)
        return removed

    def check(self, world: CognitiveMap | None, now_ns: int | None) -> None:
        """Check each on a map."""
        for watch in self._watches.values():
            if alert := watch.check(world, now_ns):
                self._on_alert(alert)


def _what_is_wrong(watch_id: str, hold_s: float) -> str:
    if len(watch_id) > MAX_NAME_CHARS:
        return f'The id is over the limit of {MAX_NAME_CHARS} characters.'
    if not 0 <= hold_s <= _MAX_HOLD_S:
        return f'hold_s must be from 0 to {_MAX_HOLD_S} seconds, not {hold_s:g}.'
    return ''
