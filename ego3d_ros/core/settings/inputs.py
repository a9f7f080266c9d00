"""Parameters that say which sensors to read, and how to bring them together."""

from typing import Annotated, Literal

from pydantic import Field, field_validator, model_validator

from ego3d_ros.core.settings.base import Settings

MAX_CAMERAS = 8
MAX_CLASSES = 10_000

_PER_CAMERA = ('camera_names', 'camera_info_topics', 'camera_frames', 'fallback_yaw_deg')


class InputSettings(Settings):
    """Parameters that say which sensors to read, and how to bring them together."""

    cameras: tuple[str, ...] = Field((), max_length=MAX_CAMERAS)
    """Image or CompressedImage topics; empty to discover them."""
    camera_names: tuple[str, ...] = ()
    """A name for each of `cameras`; empty to name them after their topics."""
    camera_info_topics: tuple[str, ...] = ()
    """A CameraInfo topic for each of `cameras`; empty for the one beside it, or in its frame."""
    camera_frames: tuple[str, ...] = ()
    """An optical frame for each of `cameras`; empty for the one in each image's header."""
    body_frame_cameras: tuple[str, ...] = ()
    """Names of the cameras whose frame has x forward and z up; others are judged from TF."""
    optical_frame_cameras: tuple[str, ...] = ()
    """Names of the cameras whose frame is optical, though TF makes it look like a body frame."""
    rectification: Literal['auto', 'raw', 'rectified'] = 'auto'
    """Whether images are already undistorted; `auto` looks for `rect` in the topic."""
    fallback_fov_deg: tuple[Annotated[float, Field(gt=1, lt=179)], ...] = ()
    """Horizontal field of view of uncalibrated cameras: one for all, or one for each camera."""
    fallback_yaw_deg: tuple[float, ...] = ()
    """Where each of `cameras` looks, anticlockwise from ahead, if its frame is not in TF."""
    fallback_height_m: float = Field(1.0, ge=-100, le=100)
    """How far above the base frame a camera is, if it is placed by `fallback_yaw_deg`."""
    use_depth: bool = True
    """Discover depth cameras when `depth_topics` is empty."""
    depth_topics: tuple[str, ...] = Field((), max_length=MAX_CAMERAS)
    """Depth images, raw or `compressedDepth`, each with a CameraInfo beside it or in its frame."""
    use_lidar: bool = True
    """Discover LiDARs when `lidar_topics` is empty. A recording's are used only if this is set."""
    lidar_topics: tuple[str, ...] = Field((), max_length=MAX_CAMERAS)
    """PointCloud2 topics."""
    detection_topics: tuple[str, ...] = Field((), max_length=2 * MAX_CAMERAS)
    """Detection2DArray topics of your own detector."""
    detection_cameras: tuple[str, ...] = ()
    """A camera's name for each of `detection_topics`; empty to go by their frames and names."""
    detection_classes: tuple[str, ...] = Field((), max_length=MAX_CLASSES)
    """Names for their numbered classes, from 0; or `coco`, a `labels.txt` or a `data.yaml`."""
    detection_size: tuple[Annotated[int, Field(ge=1, le=2**16)], ...] = ()
    """The width and height that their boxes are measured in; empty for the image's."""
    detection_fit: Literal['letterbox', 'top_left', 'stretch', 'crop'] = 'letterbox'
    """How the detector fits an image into `detection_size`."""
    base_frame: str = ''
    """The robot's frame; empty to choose it from the shape of TF, and what moves in it."""
    fixed_frame: str = ''
    """The frame to track in; empty for the odometry's in TF, or the base frame if it has none."""
    sync_tolerance_s: float = Field(0.1, gt=0, le=5)
    """How far apart the stamps within one frame set may be."""
    set_deadline_s: float = Field(0.3, gt=0, le=60)
    """How long a frame set waits for its other sensors before going on without them."""
    tf_wait_s: float = Field(0.3, ge=0, le=60)
    """How much longer it waits for transforms and CameraInfo."""
    sensor_timeout_s: float = Field(2.0, gt=0, le=3600)
    """A topic that has been quiet for this long is reported as silent."""

    @property
    def asks_for_lidar(self) -> bool:
        """Whether `use_lidar` was set, and so a LiDAR is expected, rather than just welcome."""
        return self.use_lidar and 'use_lidar' in self.model_fields_set

    @field_validator('base_frame', 'fixed_frame')
    @classmethod
    def _has_no_slash(cls, frame: str) -> str:
        return frame.lstrip('/')

    @field_validator('cameras', 'camera_names', 'depth_topics', 'lidar_topics', 'detection_topics')
    @classmethod
    def _is_distinct(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        # ROS cannot type an empty list, so parameter files spell it [''].
        names = tuple(name for name in names if name)
        if len(set(names)) < len(names):
            raise ValueError('has the same entry twice')
        return names

    @field_validator('detection_size')
    @classmethod
    def _is_a_size(cls, size: tuple[int, ...]) -> tuple[int, ...]:
        if len(size) not in (0, 2):
            raise ValueError('needs a width and a height')
        return size

    @model_validator(mode='after')
    def _cameras_match_detection_topics(self) -> 'InputSettings':
        count = len(self.detection_cameras)
        if any(self.detection_cameras) and count != len(self.detection_topics):
            raise ValueError(
                "parameter 'detection_cameras' needs one entry for each of the "
                f"{len(self.detection_topics)} topics in 'detection_topics', and has {count}"
            )
        return self

    @model_validator(mode='after')
    def _lists_match_cameras(self) -> 'InputSettings':
        lists = {name: getattr(self, name) for name in _PER_CAMERA}
        if len(self.fallback_fov_deg) > 1:
            lists['fallback_fov_deg'] = self.fallback_fov_deg
        for name, values in lists.items():
            if values not in ((), ('',)) and len(values) != len(self.cameras):
                raise ValueError(
                    f"parameter '{name}' needs one entry for each of the {len(self.cameras)} "
                    f"topics in 'cameras', and has {len(values)}"
                )
        return self
