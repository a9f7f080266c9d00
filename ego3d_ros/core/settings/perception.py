"""Parameters of detection, ranging and tracking."""

from typing import Annotated, Literal, get_args

from pydantic import Field, field_validator

from ego3d_ros.core.settings.base import Settings
from ego3d_ros.core.settings.profiles import ProfileChoice

Environment = Literal['outdoor', 'indoor', 'warehouse']
ENVIRONMENTS: tuple[Environment, ...] = get_args(Environment)
EnvironmentChoice = Literal['auto', Environment]
CueName = Literal['size', 'ground', 'depth_network', 'depth_camera', 'lidar']
CUE_NAMES: tuple[CueName, ...] = get_args(CueName)


class PerceptionSettings(Settings):
    """Parameters of detection, ranging and tracking."""

    profile: ProfileChoice = 'auto'
    """Which models to use; `auto` follows the hardware."""
    device: str = Field(default='auto', pattern=r'^(auto|cpu|cuda(:\d+)?)$')
    """Where the networks run. Profiles `jetson` and `gpu` use the CPU only if this says `cpu`."""
    runtime: Literal['auto', 'torch', 'onnx', 'tensorrt'] = 'auto'
    """What runs the networks; `auto` is the fastest that works."""
    precision: Literal['auto', 'fp16', 'fp32'] = 'auto'
    """The networks' arithmetic; `auto` is fp16 on a GPU, and on a CPU fp32, or int8 for DETR."""
    cameras_per_batch: int = Field(default=6, ge=1, le=32)
    """How many cameras go through a network at once on a GPU; more take further passes."""
    environment: EnvironmentChoice = 'auto'
    """Picks the vocabulary, priors, depth weights and step height; `auto` goes by the images."""
    detector_model: str = ''
    """Hub name or folder of the detector for every image, or `none`; empty for the profile's."""
    open_detector_model: str = ''
    """The OWL model beside a closed-set detector, or `none`; empty for the profile's."""
    depth_model: str = ''
    """Hub name or folder of a metric depth model, or `none`; empty for the profile's."""
    vocabulary: tuple[str, ...] = Field(default=(), max_length=200)
    """The labels that are always looked for and tracked; empty for the environment's."""
    extra_vocabulary: tuple[str, ...] = Field(default=(), max_length=200)
    """Labels to look for and track as well as those."""
    priors_file: str = ''
    """A YAML file of object sizes and prompts that extends the built-in ones."""
    mask_folder: str = ''
    """A folder of `CAMERA.png` files, black where the robot is in view; else that is learnt."""
    score_threshold: float = Field(default=0.0, ge=0, le=1)
    """The detector score at which an object is believed at once; 0 for the model's own."""
    tiling: bool = True
    """Detect in square tiles, which finds smaller objects and takes two passes an image."""
    compute_budget: float = Field(default=1.0, gt=0, le=1)
    """The share of the cameras to detect in for each frame set; below 1, also skips still views."""
    open_budget: float = Field(default=0.33, gt=0, le=1)
    """The share of those images that OWL takes too, beside a closed-set detector."""
    depth_every: int = Field(default=1, ge=1, le=100)
    """Run the depth network on one in this many of a camera's detected images."""
    cues: tuple[CueName, ...] = Field(default=CUE_NAMES, min_length=1)
    """The range cues that may be used, where the robot has them."""
    ground_z_m: Annotated[float, Field(ge=-100, le=100)] | Literal['auto'] = 'auto'
    """The height of the ground in the base frame, negative if below it; `auto` estimates it."""
    max_range_m: float = Field(default=80.0, gt=0, le=1000)
    """Objects farther than this are left out of the map."""
    headroom_m: float = Field(default=2.0, gt=0, le=100)
    """The height above the ground that the robot needs; anything higher does not block its way."""
    keep_unseen_s: float = Field(default=20.0, ge=0, le=3600)
    """How long a still object stays in the map after it was last seen."""
    footprint: tuple[float, ...] = ()
    """The robot's outline as x1, y1, x2, y2, ...; gives clearances, and replaces a learnt body."""

    @property
    def given_ground_z_m(self) -> float | None:
        """`ground_z_m`, unless it is to be estimated."""
        return None if self.ground_z_m == 'auto' else self.ground_z_m

    @property
    def environments(self) -> tuple[Environment, ...]:
        """Those that `environment` allows."""
        return ENVIRONMENTS if self.environment == 'auto' else (self.environment,)

    @property
    def outline(self) -> tuple[tuple[float, float], ...]:
        """The corners of `footprint`."""
        return tuple(zip(self.footprint[::2], self.footprint[1::2], strict=True))

    @field_validator('footprint')
    @classmethod
    def _is_polygon(cls, corners: tuple[float, ...]) -> tuple[float, ...]:
        if corners and (len(corners) % 2 or len(corners) < 6):
            raise ValueError('needs the x and y of at least three corners')
        return corners

    @field_validator('vocabulary', 'extra_vocabulary')
    @classmethod
    def _is_tidy(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        tidy = (' '.join(label.lower().split()) for label in labels)
        return tuple(dict.fromkeys(label for label in tidy if label))
