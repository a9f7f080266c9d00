"""Parameters of answering."""

from pydantic import Field

from ego3d_ros.core.settings.base import Settings


class ReasonerSettings(Settings):
    """Parameters of answering."""

    question_timeout_s: float = Field(120.0, gt=0, le=3600)
    """How long a question may take, unless it brings its own timeout."""
    stale_map_s: float = Field(2.0, gt=0)
    """An answer from a map older than this says how old it is. Clearance, contact and proximity
    give `no_data`, unless this machine makes no fresher maps."""
    max_map_age_s: float = Field(600.0, gt=0)
    """A map older than this gives `no_data`."""
    corridor_width_m: float = Field(2.0, gt=0, le=100)
    """The width of the robot's path, with no footprint and nothing nearer beside it."""
    look_ahead_m: float = Field(10.0, gt=0, le=1000)
    """How far the way must be free to be called clear, unless the question says."""
    standoff_m: float = Field(1.0, ge=0, le=100)
    """The gap left between the robot and an object, in the goal that "go to" gives."""
    enu_frame: str = Field('utm', min_length=1)
    """A frame whose x axis points east and y north. Compass points need it, in the map or in TF."""
    max_vlm_views: int = Field(6, ge=0, le=8)
    """The most camera images that an open question shows to the VLM."""
    max_vlm_pictures: int = Field(3, ge=1, le=8)
    """More of those images than this share pictures, and so are smaller and sooner read."""
