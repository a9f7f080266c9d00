"""The `perception` node: cameras in, cognitive map out."""

import gc
import logging
import threading
from collections.abc import Iterator
from dataclasses import replace

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from ego3d_ros.core.errors import Ego3dError, UnavailableError
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.health import Health, Level, causes
from ego3d_ros.core.notice import Notice
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.settings.nodes import PerceptionNodeSettings
from ego3d_ros.core.settings.outputs import OutputSettings
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.core.settings.reasoner import ReasonerSettings
from ego3d_ros.core.stages import Job
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.pipeline.perceiver import build_perceiver, require_a_detector
from ego3d_ros.ros.inference_thread import InferenceThread
from ego3d_ros.ros.parameters import declare
from ego3d_ros.ros.process import agent_name, run_node
from ego3d_ros.ros.publishers.bond import offer_bond
from ego3d_ros.ros.publishers.diagnostics import Diagnostics
from ego3d_ros.ros.publishers.displays import Displays
from ego3d_ros.ros.publishers.map_output import MapOutput, MappedFrames
from ego3d_ros.ros.publishers.upright_frames import UprightFrames
from ego3d_ros.ros.servers.scene import SceneServices
from ego3d_ros.ros.subscribers.sensor_input import SensorInput, checked_inputs
from ego3d_ros.ros.subscribers.tf_poses import TfPoses

_log = logging.getLogger(__name__)

_LIVE = ('vocabulary', 'extra_vocabulary', 'score_threshold', 'open_budget')


class PerceptionNode(LifecycleNode):
    """Configuring loads the models; activating opens the sensors."""

    def __init__(self) -> None:
        super().__init__('perception')
        self._options = declare(self, PerceptionNodeSettings)
        self._input_settings = checked_inputs(declare(self, InputSettings))
        self._settings = declare(self, PerceptionSettings, live=_LIVE, on_change=self._on_change)
        self._applied = self._settings
        self._perceiver: Perceiver | None = None
        self._input: SensorInput | None = None
        self._state = Health('state', 'warn', 'perception is waiting to be configured')
        self._map_warnings: tuple[Notice, ...] = ()
        self._inference = InferenceThread(self._process)
        answering = declare(self, ReasonerSettings)
        self._displays = Displays(self)
        self._upright_frames = UprightFrames(self)
        self._output = MapOutput(
            self,
            self._options,
            rate_hz=declare(self, OutputSettings).map_rate_hz,
            stale_s=answering.stale_map_s,
            on_map=self._displays.objects.show,
        )
        SceneServices(self, self._active, answering, self._options.locate_timeout_s)
        Diagnostics(self, self._health)
        self._bond = None if self._options.autostart else offer_bond(self)
        if self._options.autostart:
            self._autostart()

    def on_configure(self, _: LifecycleState) -> TransitionCallbackReturn:
        """Load the models."""
        self._state = Health('state', 'ok', 'loading the models')
        try:
            self._applied = self._settings
            require_a_detector(self._applied, self._input_settings)
            self._perceiver = build_perceiver(self._applied, agent=agent_name(self))
        except Exception as error:  # rclpy would swallow it without a word.
            if not isinstance(error, Ego3dError):
                _log.exception('Loading the models failed')
            self._state = Health('state', 'error', f'perception cannot start: {error}')
            return TransitionCallbackReturn.FAILURE
        self._state = Health('state', 'ok', 'inactive')
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _: LifecycleState) -> TransitionCallbackReturn:
        """Subscribe to the sensors and TF."""
        self._input = SensorInput(
            self, self._input_settings, self._options.sensor_reliability, self._inference.offer
        )
        self._state = Health('state', 'ok', 'active')
        if self._bond:
            self._bond.start()
        _log.info('Perception is active')
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _: LifecycleState) -> TransitionCallbackReturn:
        """Unsubscribe, so that an inactive node costs nothing."""
        if self._bond:
            self._bond.stop()
        sensor_input, self._input = self._input, None
        if sensor_input:
            sensor_input.close()
        self._output.pause()
        self._displays.clear()
        self._map_warnings = ()
        self._state = Health('state', 'ok', 'inactive')
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Free the models."""
        self.on_deactivate(state)
        self._perceiver = None
        gc.collect()  # The detector holds reference cycles, which Python is slow to find.
        self._state = Health('state', 'ok', 'unconfigured')
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> None:
        """Tell a lifecycle manager, and stop drawing first."""
        if self._bond:
            self._bond.stop()
        self._displays.close()
        super().destroy_node()

    def _autostart(self) -> None:
        """Load on a thread, so that diagnostics and Ctrl-C work during a long download."""
        loaded = self.create_guard_condition(self.trigger_activate)

        def configure() -> None:
            if self.trigger_configure() == TransitionCallbackReturn.SUCCESS:
                loaded.trigger()

        threading.Thread(target=configure, daemon=True).start()

    def _on_change(self, settings: PerceptionSettings) -> None:
        self._settings = settings  # Applied between two frame sets, off the executor.

    def _active(self) -> tuple[Perceiver, TfPoses]:
        perceiver, sensor_input = self._perceiver, self._input
        if perceiver is None or sensor_input is None:
            raise UnavailableError(f'perception is not active ({self._state.message})')
        return perceiver, sensor_input.poses

    def _process(self, frame_set: FrameSet) -> Job[None]:
        if self._input is None:
            return
        perceiver, poses = self._active()
        if (settings := self._settings) is not self._applied:
            self._applied = settings
            perceiver.reconfigure(settings)
        cognitive_map = yield from perceiver.in_stages(frame_set)
        if (sensor_input := self._input) is None or sensor_input.poses is not poses:
            return  # Deactivated meanwhile.
        self._map_warnings = tuple(set(cognitive_map.warnings) - set(frame_set.notices))
        self._upright_frames.publish(frame_set, poses)
        # First, so that whoever gets the map and asks for its pictures gets these.
        self._displays.show_pictures((frame_set, cognitive_map))
        self._output.offer(MappedFrames(cognitive_map, perceiver, poses))

    def _health(self) -> Iterator[Health]:
        perceiver, inference = self._perceiver, self._inference
        values = perceiver.models | {'environment': perceiver.environment} if perceiver else {}
        yield replace(self._state, values=values)
        if self._input is None:
            return
        yield from self._input.health()
        yield from self._output.health()
        counts = {
            'processed': inference.processed,
            'skipped': inference.skipped,
            'last_duration_s': round(inference.last_duration_s, 3),
        }
        problem = inference.problem
        yield Health('inference', 'error' if problem else 'ok', problem or 'running', counts)
        warnings = '; '.join(sorted(notice.text for notice in self._map_warnings))
        level: Level = 'warn' if warnings else 'ok'
        yield Health('map', level, warnings or 'no warnings', causes(self._map_warnings))


def main() -> None:
    """Run the node."""
    run_node(PerceptionNode)
