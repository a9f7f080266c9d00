"""The names that the nodes meet under. All are relative to a robot's namespace."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

MAP_TOPIC = 'ego3d/cognitive_map'
"""ego3d_ros/msg/CognitiveMap: What the robot believes is around it. Reliable, transient local."""
MARKERS_TOPIC = 'ego3d/markers'
"""visualization_msgs/msg/MarkerArray: The map, for RViz or Foxglove."""
ANSWER_MARKERS_TOPIC = 'ego3d/answer_markers'
"""visualization_msgs/msg/MarkerArray: The last answer's evidence. Reliable, transient local."""
DETECTIONS_TOPIC = 'ego3d/detections'
"""vision_msgs/msg/Detection3DArray: The map's objects, for other stacks."""
ANNOTATED_TOPIC = 'ego3d/annotated/image'
"""sensor_msgs/msg/Image: Every camera with its boxes, in one picture. Also `/compressed`."""
CAMERA_TOPIC = 'ego3d/annotated/{camera}/image'
"""sensor_msgs/msg/Image: One camera with its boxes. Also `/compressed`."""
BIRDS_EYE_TOPIC = 'ego3d/birds_eye/image'
"""sensor_msgs/msg/Image: The map from above. Also `/compressed`."""
ASK = 'ego3d/ask'
"""ego3d_ros/srv/Ask: Answers a question about the surroundings or the past."""
QUERY = 'ego3d/query'
"""ego3d_ros/action/Query: The same, with progress, streamed text and cancellation."""
ASK_TEXT = 'ego3d/ask_text'
"""ego3d_ros/srv/AskText: The same, with a reply that is short enough to read in a terminal."""
RUN_QUERY = 'ego3d/run_query'
"""ego3d_ros/srv/RunQuery: Runs a query that is given as JSON, or a follow-up to one."""
LOCATE = 'ego3d/locate'
"""ego3d_ros/srv/Locate: Finds the objects that a phrase describes."""
WATCH = 'ego3d/watch'
"""ego3d_ros/srv/Watch: Adds, lists and removes standing questions."""
ALERTS_TOPIC = 'ego3d/alerts'
"""ego3d_ros/msg/Alert: Each change of a standing question. The last 100 are latched."""
REMEMBER = 'ego3d/remember'
"""ego3d_ros/srv/Remember: Adds a note to the robot's memory."""
FORGET = 'ego3d/forget'
"""ego3d_ros/srv/Forget: Erases a time range from every copy of a memory."""
PLACE = 'ego3d/place'
"""ego3d_ros/srv/Place: Names, renames, lists and removes places, at a robot or at the base."""
SITE_MAP_TOPIC = 'ego3d/site_map'
"""ego3d_ros/msg/SiteMap: The site's lasting objects and its places. Reliable, transient local."""
SITE_MARKERS_TOPIC = 'ego3d/site_markers'
"""visualization_msgs/msg/MarkerArray: The site map, for RViz. Reliable, transient local."""
CHANGES_TOPIC = 'ego3d/changes'
"""ego3d_ros/msg/Change: Each change of the site, as it is concluded. The last 100 are latched."""
BOND_TOPIC = 'bond'
"""bond/msg/Status: Perception's heartbeat for Nav2's lifecycle manager, unless it autostarts."""

DETECT = 'ego3d/internal/detect'
GET_VIEWS = 'ego3d/internal/get_views'
GET_KEYFRAMES = 'ego3d/internal/get_keyframes'
GET_FRAME_POSE = 'ego3d/internal/get_frame_pose'
FORWARD = 'ego3d/internal/forward'
SYNC = 'ego3d/internal/sync'
BROWSE = 'ego3d/internal/browse'
VIEWFINDER = 'ego3d/internal/viewfinder'
GENERATE = 'ego3d/internal/generate'
GENERATION_TOPIC = 'ego3d/internal/generation'
CANCEL_TOPIC = 'ego3d/internal/cancel'

MAP_QOS = QoSProfile(
    depth=1, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL
)
# Kept, so that a subscriber which is discovered just after its question was added misses nothing.
ALERTS_QOS = QoSProfile(
    depth=100, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL
)


def within(namespace: str, name: str) -> str:
    """Return the absolute form of `name` in another namespace."""
    return '/' + '/'.join(filter(None, (namespace.strip('/'), name)))
