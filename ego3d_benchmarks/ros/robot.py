"""The real nodes, each in its own process, fed with footage."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import ego3d_ros.srv as srv
from ego3d_benchmarks.ros.session import open_session
from ego3d_benchmarks.speed.footage import Footage
from ego3d_benchmarks.speed.robot import MapLog, Robot
from ego3d_ros.core.answer import Answer
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.core.settings.base import Settings
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.core.settings.reasoner import ReasonerSettings
from ego3d_ros.core.settings.vlm import VlmSettings
from ego3d_ros.ros import names
from ego3d_ros.ros.clients.scene import RemoteScene
from ego3d_ros.ros.clients.vlm import RemoteVlm
from ego3d_ros.ros.conversions.answers import answer_from_msg
from ego3d_ros.ros.services import Caller

_START_S = 120.0
_ANSWER_S = 120.0


@contextmanager
def robot_of_nodes(
    values: Mapping[str, object], footage: Footage, with_vlm: bool
) -> Iterator[Robot]:
    """Start `perception`, `reasoner` and `vlm`. They get none of the parameters of a real rig."""

    def parameters(group: type[Settings]) -> dict[str, object]:
        return group.pick(values).model_dump(mode='json', exclude_defaults=True)

    with open_session() as session:
        alone = {'fleet_namespace': 'none', 'memory_file': str(session.folder / 'none.sqlite')}
        perception = session.start(
            'perception', parameters(PerceptionSettings) | {'autostart': True}
        )
        nodes = [
            perception,
            session.start('reasoner', parameters(ReasonerSettings) | alone | {'vlm': 'none'}),
        ]
        if with_vlm:
            nodes.append(session.start('vlm', parameters(VlmSettings)))
        session.start_cameras(footage, raw=False)
        maps = MapLog(session.check_alive)
        scene = RemoteScene(session.node, on_map=maps.add)
        vlm = RemoteVlm(session.node, '/') if with_vlm else None
        asking = Caller(session.node, srv.Ask, names.ASK)
        session.spin()
        patience = Deadline(_START_S)
        while not (asking.ready and (vlm is None or vlm.ready)):
            session.check_alive()
            if patience.expired:
                raise UnavailableError(f'the nodes did not start in {_START_S:g} s')
            time.sleep(0.2)

        def ask(text: str) -> Answer:
            request = srv.Ask.Request(question=text)
            return answer_from_msg(asking.call(request, Deadline(_ANSWER_S)).answer)

        def peak_memory_mb() -> dict[str, float]:
            session.check_alive()
            return {f'{node.name}_node': node.peak_memory_mb() for node in nodes}

        yield Robot(
            via='the ROS service',
            maps=maps,
            scene=scene,
            vlm=vlm,
            ask=ask,
            cpu_s=perception.cpu_s,
            peak_memory_mb=peak_memory_mb,
        )
