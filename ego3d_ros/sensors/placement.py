"""Gives each reading of a group its calibration, and its pose at its own stamp."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from ego3d_ros.core.errors import InputError, TransformError
from ego3d_ros.core.frames import (
    CameraFrame,
    DepthFrame,
    FrameSet,
    Intrinsics,
    LidarScan,
    ReportedBoxes,
)
from ego3d_ros.core.geometry.transforms import PoseLookup
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.sensors.camera_info import assumed_intrinsics, calibration_fault, intrinsics_of
from ego3d_ros.sensors.frame_choice import FrameChooser
from ego3d_ros.sensors.messages import SensorReading
from ego3d_ros.sensors.rig import Rig, Sensor
from ego3d_ros.sensors.synchronizer import Group


class Placement:
    """One attempt to make a frame set of a group, from the transforms and calibration known now.

    Attributes:
        frame_set: `None` if no image could be placed.
        notices: What was wrong.
        lost: The sensors whose readings could not be used.
        assumed: It made do without odometry, CameraInfo or a camera's transform.
    """

    def __init__(
        self,
        group: Group,
        rig: Rig,
        settings: InputSettings,
        poses: PoseLookup,
        infos: Mapping[str, Any],
        chooser: FrameChooser,
    ) -> None:
        self._settings = settings
        self._poses = poses
        self._infos = infos
        self._chooser = chooser
        readings: dict[str, SensorReading[Any]] = group.images | group.ranges
        self._choice = chooser.choose(
            {each.sensor: self._frame_id(each) for each in readings.values()},
            max(each.stamp_ns for each in readings.values()),
        )
        self._base, self._fixed = self._choice.base, self._choice.fixed
        self.notices: list[Notice] = list(self._choice.notices)
        self.lost: dict[Sensor, str] = {}
        self.assumed = self._base == self._fixed and not settings.fixed_frame
        self.frame_set = self._frame_set(group, rig)

    def _frame_set(self, group: Group, rig: Rig) -> FrameSet | None:
        readings: dict[str, SensorReading[Any]] = group.images | group.ranges
        frames, depths, scans = [], [], []
        for sensor in rig.sensors:
            if sensor.topic not in readings:
                continue
            reading = readings[sensor.topic]
            try:
                if sensor in rig.cameras:
                    frames.append(self._camera(reading, group.reported.get(sensor.topic)))
                elif sensor in rig.depths:
                    depths.append(self._depth(reading))
                else:
                    scans.append(self._scan(reading))
            except (TransformError, InputError) as error:
                self._lose(sensor, error)
        if not frames:
            return None
        stamp_ns = max(frame.stamp_ns for frame in frames)
        try:
            fixed_from_base = self._lookup(self._fixed, self._base, stamp_ns)
        except TransformError as error:
            for image in group.images.values():
                self._lose(image.sensor, error)
            return None
        return FrameSet(
            stamp_ns=stamp_ns,
            frame_id=self._fixed,
            base_frame=self._base,
            fixed_from_base=fixed_from_base,
            frames=tuple(frames),
            depths=tuple(depths),
            scans=tuple(scans),
            shifts=self._shifts(fixed_from_base, {each.stamp_ns for each in readings.values()}),
            ground_hint_z_m=self._chooser.ground_z_m(self._choice),
            jumps=self._chooser.jumps(self._choice, stamp_ns, fixed_from_base),
        )

    def _shifts(self, fixed_from_base: Pose, stamps_ns: Iterable[int]) -> dict[int, Pose]:
        shifts = {}
        for stamp_ns in stamps_ns:
            with suppress(TransformError):
                then = self._lookup(self._fixed, self._base, stamp_ns)
                shifts[stamp_ns] = fixed_from_base.inverse @ then
        return shifts

    def _lose(self, sensor: Sensor, error: TransformError | InputError) -> None:
        self.lost[sensor] = str(error)
        code = (
            NoticeCode.NO_TRANSFORM
            if isinstance(error, TransformError)
            else NoticeCode.NO_CALIBRATION
        )
        self.notices.append(Notice(code, f'{sensor.topic}: {error}'))

    def _camera(self, image: SensorReading[Any], reported: ReportedBoxes | None) -> CameraFrame:
        return CameraFrame(
            camera=image.sensor.name,
            frame_id=self._frame_id(image),
            stamp_ns=image.stamp_ns,
            intrinsics=self._intrinsics(image),
            fixed_from_camera=self._optical_pose(image),
            decode=image.decode,
            decode_reduced=image.decode_reduced,
            reported=reported,
        )

    def _depth(self, image: SensorReading[Any]) -> DepthFrame:
        return DepthFrame(
            topic=image.sensor.topic,
            stamp_ns=image.stamp_ns,
            intrinsics=self._intrinsics(image),
            fixed_from_camera=self._optical_pose(image),
            decode=image.decode,
        )

    def _scan(self, cloud: SensorReading[Any]) -> LidarScan:
        pose = self._lookup(self._fixed, cloud.frame_id, cloud.stamp_ns)
        return LidarScan(
            topic=cloud.sensor.topic,
            stamp_ns=cloud.stamp_ns,
            fixed_from_sensor=pose,
            decode=cloud.decode,
        )

    def _frame_id(self, image: SensorReading[Any]) -> str:
        info = self._infos.get(image.sensor.info_topic)
        return image.frame_id or (info.header.frame_id.lstrip('/') if info else '')

    def _intrinsics(self, image: SensorReading[Any]) -> Intrinsics:
        sensor = image.sensor
        info = self._infos.get(sensor.info_topic)
        fault = 'nothing has come' if info is None else calibration_fault(info, image.size)
        if not fault:
            return intrinsics_of(info, image.size, rectified=sensor.rectified)
        reason = f'{fault} on'
        if sensor.fov_deg is None:
            raise InputError(
                f"{reason} {sensor.info_topic}; calibrate the camera, or set 'fallback_fov_deg'"
            )
        self._assume(sensor, f'{reason} {sensor.info_topic}, so a {sensor.fov_deg:g} degree view')
        return assumed_intrinsics(sensor.fov_deg, image.size)

    def _optical_pose(self, image: SensorReading[Any]) -> Pose:
        sensor, frame = image.sensor, self._frame_id(image)
        if sensor.yaw_deg is not None and frame not in self._choice.in_tf:
            self._assume(sensor, f"'{frame}' is not in TF, so a yaw of {sensor.yaw_deg:g} degrees")
            position = (0.0, 0.0, self._settings.fallback_height_m)
            mount = Pose.from_yaw(math.radians(sensor.yaw_deg), position) @ BODY_FROM_OPTICAL
            return self._lookup(self._fixed, self._base, image.stamp_ns) @ mount
        pose = self._lookup(self._fixed, frame, image.stamp_ns)
        turn = self._choice.optical_turns.get(sensor)
        return pose @ turn if turn else pose

    def _assume(self, sensor: Sensor, what: str) -> None:
        self.assumed = True
        text = f'{sensor.name}: {what} is assumed, and positions are approximate'
        self.notices.append(Notice(NoticeCode.CALIBRATION_APPROXIMATE, text))

    def _lookup(self, target: str, source: str, stamp_ns: int) -> Pose:
        if target == source:
            return Pose()
        if not source:
            raise TransformError("its messages have no frame_id; set 'camera_frames'")
        try:
            return self._poses.lookup(target, source, stamp_ns)
        except (TransformError, InputError) as error:
            raise TransformError(f"no transform from '{source}' to '{target}': {error}") from error
