"""Parameters of each agent's memory, and of the fleet's copy."""

from pydantic import Field, field_validator

from ego3d_ros.core.database_url import checked_memory_name
from ego3d_ros.core.settings.base import Settings


class StoreSettings(Settings):
    """Where a memory is kept, for how long, and who may copy or erase it."""

    memory_file: str = ''
    """A SQLite file, or `postgresql://...` at a base; empty for one in `$XDG_DATA_HOME/ego3d`."""
    keep_detail_days: float = Field(30.0, ge=0, le=36500)
    """Episodes, sightings, activity, events and pictures older than this go; 0 for no limit."""
    keep_summary_days: float = Field(0.0, ge=0, le=36500)
    """Summaries, notes, imports and what has left the site go at this age; 0 for no limit."""
    max_disk_mb: float = Field(2000.0, ge=1, le=1e7)
    """A file past this size loses its oldest detail, then summaries; never notes or imports."""
    join_fleet: bool = False
    """Let a base copy this robot's memory, and pass questions about the fleet on to it."""
    allow_forget: bool = False
    """Let the ROS graph erase this memory, by `ego3d/forget` or from another copy."""

    # It raises past pydantic, whose message would repeat a password.
    _check_memory_file = field_validator('memory_file')(checked_memory_name)


class MemorySettings(Settings):
    """What a robot remembers."""

    episode_s: float = Field(30.0, ge=1, le=600)
    """The length of an episode."""
    places_file: str = ''
    """A YAML file of named places as polygons."""
    thumbnails: bool = True
    """Keep pictures, with heads blurred: three small ones an episode, and those of keyframes."""
    captions: bool = True
    """Have the VLM, if there is one, describe each episode when it has no question to answer."""
    battery_topic: str = ''
    """A sensor_msgs/BatteryState topic, to remember charging and the charge."""
    action_names: tuple[str, ...] = ()
    """Actions whose goals are remembered, such as `navigate_to_pose`."""
    speech_topics: tuple[str, ...] = ()
    """std_msgs/String topics whose messages are remembered."""


class FleetSettings(Settings):
    """How the fleet node copies its agents' memories."""

    fleet_agents: tuple[str, ...] = ()
    """The agents' namespaces, for networks where discovery does not work; empty to discover."""
    sync_period_s: float = Field(2.0, gt=0, le=3600)
    """How long to wait before asking an agent that had nothing more to send."""
    sync_timeout_s: float = Field(10.0, gt=0, le=600)
    """How long to wait for an agent's reply."""
    sync_bytes_per_s: int = Field(250_000, ge=100)
    """The average rate at which records are copied, over all agents together."""
    vlm_events: bool = False
    """Have the VLM, if there is one, write the shared events. Only mode `egomas` reads them."""
