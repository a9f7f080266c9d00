"""How each robot is: its place, its battery, what is down, and when it was last heard."""

from dataclasses import replace

from ego3d_ros.core.recall import Span
from ego3d_ros.core.records import Activity, Episode, Imported, Note, Record
from ego3d_ros.core.runs import STATES
from ego3d_ros.query import facts, ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.operators.timing import occasion
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.records.absence import Absent
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.moments import place_during
from ego3d_ros.query.subjects import EGO, Events, Time


def robot_status(context: Context, query: ir.RobotStatus) -> Result:
    """Give each robot's place, doings, battery and dead cameras, and when it was last heard."""
    world, subject = context.world, query.subject
    if world and subject == EGO and query.name == 'faults':
        context.check_age(fresh=False)
        down = [camera.name for camera in world.cameras if camera.state == 'missing']
        return Result(facts=(facts.RobotState(world.agent, world.stamp_ns, down=down),))
    memory = context.records.memory
    agents = (*memory.agents_of(subject), *(() if subject.agents else memory.recall.expected()))
    pairs = [_state(memory, agent, subject.time or Time()) for agent in dict.fromkeys(agents)]
    states = [state for state, _ in pairs]
    result = Result(facts=tuple(states), records=[record for _, record in pairs if record])
    if not states:
        raise Absent(subject)
    if query.name == 'heard' and len(states) == 1:
        return replace(result, time_ns=states[0].heard_ns or states[0].stamp_ns)
    if query.name != 'battery' and not query.pick:
        return result
    known = [state for state in states if state.battery is not None]
    told = Events(event='text', text='battery', agents=subject.agents, time=subject.time or Time())
    if not (known or query.pick) and (rows := context.records.rows(told)):
        return occasion(context, told, rows)
    if not known:
        raise Refusal('no_data', 'The memory has no battery level: is battery_topic set?')
    state = sorted(known, key=lambda each: each.battery or 0.0, reverse=query.pick == 'most')[0]
    if query.pick:
        result = replace(result, agents=(state.agent,)).led_by(facts.Names([state.agent]))
    is_one = query.pick or len(states) == 1
    return result.valued(state.battery or 0.0, 'fraction') if is_one else result


def _state(memory: Memory, agent: str, time: Time) -> tuple[facts.RobotState, Record | None]:
    state = facts.RobotState(agent, heard_ns=memory.recall.last_heard(agent))
    last = memory.newest(agent, time.span, Episode) or memory.newest(
        agent, time.span, Imported, Note
    )
    if not isinstance(last, Episode):
        return state._replace(stamp_ns=last.end_ns, place=last.place) if last else state, last
    scope = memory.scope(Span(last.end_ns - 1, last.end_ns), [agent])
    then = memory.recall.records(Activity, scope=scope)
    return state._replace(
        stamp_ns=last.end_ns,
        place=place_during(memory, last, last.end_ns),
        doing=[*dict.fromkeys(each.label for each in then if each.label in STATES)],
        battery=last.battery,
        down=last.down,
    ), last
