"""A memory file that questions are asked of: a robot's own, or the fleet's copy of them all."""

from collections.abc import Sequence
from dataclasses import replace

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import Contents, Span
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.memory.search.recall import StoredRecall
from ego3d_ros.query import ir
from ego3d_ros.query.baselines.egomas import EgoMas
from ego3d_ros.query.calendar import Calendar
from ego3d_ros.query.context import Context
from ego3d_ros.query.ir import needs_fleet
from ego3d_ros.query.phrases import listed
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.subjects import ME, span_of, subjects_in


class History:
    """Holds what outlasts one question. Thread-safe."""

    def __init__(self, recall: StoredRecall, settings: HistorySettings, *, agent: str = '') -> None:
        """`agent` is the robot whose memory it is; empty for the fleet's, or when not known."""
        self.recall = recall
        self.settings = settings
        self.agent = agent
        self.egomas = EgoMas(settings)

    def calendar(self, now_ns: int | None, contents: Contents) -> Calendar:
        """Return the site's calendar. With no `now_ns`, now is the memory's last stamp."""
        span = contents.believable_span
        calendar = Calendar(self.settings.zone, now_ns or span.end_ns, span.start_ns)
        # A memory that ends at midnight has nothing of the day that then begins.
        is_midnight = calendar.day_of(max(span.end_ns - 1, span.start_ns)) < calendar.today
        return (
            replace(calendar, now_ns=span.end_ns - 1000) if is_midnight and not now_ns else calendar
        )

    def asker(self, robot: str, allowed: Sequence[str], contents: Contents) -> str:
        """Return who "I" is: the robot that asks, or else the only one that it could be."""
        if robot and (robot in contents.agents or len(contents.agents) > 1):
            return robot
        lists = ([self.agent] * bool(self.agent), allowed, contents.agents)
        return next((each[0] for each in lists if len(each) == 1), '')

    def memory_for(self, context: Context, robot: str) -> Memory:
        """Return the memory as one query sees it, or refuse if it has nothing of its agents."""
        query, contents = context.query, self.recall.contents()
        now_ns = None if query.now is None else to_ns(query.now)
        if contents is None:
            context.notices += self.recall.agent_notices(now_ns or 0, query.agents)
            raise Refusal('no_data', 'The memory is empty.')
        asked = span_of(query.start, query.end)
        memory = Memory(
            recall=self.recall,
            contents=contents,
            calendar=self.calendar(now_ns, contents),
            allowed=query.agents,
            asked=Span(asked.start_ns, asked.end_ns + (query.end is not None)),
            asker=self.asker(robot, query.agents, contents),
            current=context.world,
            settings=context.settings,
            deadline=context.deadline,
            limit=self.settings.evidence_limit,
            notices=context.notices,
        )
        if self.agent and contents.agents == (self.agent,) and needs_fleet(query, self.agent):
            text = f"This is from {self.agent}'s own memory alone."
            context.notices.warn(NoticeCode.OWN_MEMORY_ONLY, text)
        self._require_agents(query, memory)
        return memory

    def _require_agents(self, query: ir.Query, memory: Memory) -> None:
        known = memory.contents.agents
        unknown = [agent for agent in query.agents if agent not in known]
        if 0 < len(unknown) < len(query.agents):
            text = f'The memory has nothing of {listed(unknown)}.'
            memory.notices.warn(NoticeCode.AGENT_UNKNOWN, text)
            unknown = []
        named = {agent for each in subjects_in(replace(query, then=None)) for agent in each.agents}
        named.update(getattr(query, 'viewers', ()))
        expected = self.recall.expected() if isinstance(query, ir.RobotStatus) else ()
        unknown += sorted(named.difference(known, expected, (ME, memory.asker), unknown))
        if unknown:
            text = f'The memory has nothing of {listed(unknown)}. It has {listed(known)}.'
            raise Refusal('not_found', text)
