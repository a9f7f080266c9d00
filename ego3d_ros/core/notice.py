"""Something that the user should know about a map or an answer."""

from dataclasses import dataclass
from enum import Enum
from typing import NewType


class NoticeCode(str, Enum):
    """Every warning's code. Each compares, hashes and prints as its plain string."""

    # Sensors
    BAD_MESSAGE = 'bad_message'  # A message could not be read, and was dropped.
    BAD_TRANSFORM = 'bad_transform'  # A transform is invalid, or cannot be right.
    BODY_FRAME = 'body_frame'  # A camera's frame is not optical, and is used with x forward.
    BOXES_MISPLACED = 'boxes_misplaced'  # A detection topic's pixels or stamps seem wrong.
    BOXES_MISSING = 'boxes_missing'  # A detection topic has stopped, or never started.
    BOXES_UNMATCHED = 'boxes_unmatched'  # A detection message fits no image, and was dropped.
    CALIBRATION_APPROXIMATE = 'calibration_approximate'  # A lens or a mount is assumed.
    CALIBRATION_ODD = 'calibration_odd'  # K or P does not fit the size of its image.
    CAMERA_IGNORED = 'camera_ignored'  # An image topic has no CameraInfo, and is not used.
    CLASS_UNNAMED = 'class_unnamed'  # A detection topic has a class with no name.
    CLOCK_SKEW = 'clock_skew'  # The clocks of sensors, robots or the asker disagree.
    DEPTH_MISSING = 'depth_missing'  # A depth camera gave nothing for this frame set.
    FRAMES_UNCLEAR = 'frames_unclear'  # TF does not settle the robot's frames, or their axes.
    IMAGE_LATE = 'image_late'  # An image came after its frame set was closed.
    LIDAR_MISSING = 'lidar_missing'  # A LiDAR was not found, or gave nothing for this frame set.
    NO_CALIBRATION = 'no_calibration'  # A camera has no usable CameraInfo.
    NO_TRANSFORM = 'no_transform'  # TF cannot place a sensor at its stamp.
    SAME_POSE = 'same_pose'  # Two cameras that see different things have one frame.
    STAMP_REPEATED = 'stamp_repeated'  # An image has the stamp of an earlier one.
    TIME_RESET = 'time_reset'  # Stamps went back, so the input started afresh.
    TOPIC_SILENT = 'topic_silent'  # A sensor's topic has stopped, or never started.
    ZERO_STAMP = 'zero_stamp'  # Stamps are zero, so arrival times are used.

    # Perception
    BODY_UNKNOWN = 'body_unknown'  # Returns may be the robot or an obstacle, until it moves.
    CAMERA_MASKED = 'camera_masked'  # A mask, or the robot, hides much of a camera's image.
    CAMERA_MISSING = 'camera_missing'  # A camera is down.
    CAMERA_STALE = 'camera_stale'  # The compute budget has left a camera out for too long.
    DEPTH_UNIT = 'depth_unit'  # A depth image or a cloud is not in the unit that it should be.
    DEPTH_UNAVAILABLE = 'depth_unavailable'  # The depth network cannot be used.
    ENVIRONMENT_DIFFERS = 'environment_differs'  # The images contradict `environment`.
    FRAME_DROPPED = 'frame_dropped'  # An image or a scan could not be decoded.
    GROUND_HEIGHT = 'ground_height'  # The ground is not where `ground_z_m` says.
    MASK_UNUSED = 'mask_unused'  # A mask names no camera of the rig.
    MOUNT_DIFFERS = 'mount_differs'  # A depth camera or a LiDAR is not mounted as TF says.
    NOT_LOCALISED = 'not_localised'  # The robot's pose in the shared frame is not known.
    NOT_RANGED = 'not_ranged'  # Something was detected, but no cue gives its range.
    PERCEPTION_FAULT = 'perception_fault'  # The perception node reports a fault.
    RANGE_EMPTY = 'range_empty'  # A depth camera or a LiDAR has given no valid point.
    RUNTIME_FALLBACK = 'runtime_fallback'  # A network runs on a slower runtime than planned.

    # Memory and the fleet
    AGENT_NAME_CLASH = 'agent_name_clash'  # Two robots have one name.
    AGENT_OUT_OF_DATE = 'agent_out_of_date'  # The fleet's copy of an agent is old.
    DETAIL_PRUNED = 'detail_pruned'  # Only summaries are left of some of the time asked about.
    EMBEDDER_UNAVAILABLE = 'embedder_unavailable'  # Records were searched by their words alone.
    ERASURE_REFUSED = 'erasure_refused'  # A store did not carry out another's erasure.
    INDEX_BEHIND = 'index_behind'  # Some records have no embedding yet.
    MEMORY_BEHIND = 'memory_behind'  # The memory ends before the time that was asked about.
    MEMORY_UNAVAILABLE = 'memory_unavailable'  # The memory file cannot be read.
    OWN_MEMORY_ONLY = 'own_memory_only'  # A robot answered for the fleet from its own memory.
    PARTLY_READ = 'partly_read'  # There were too many records to read, so it rests on some.
    RECORDS_REJECTED = 'records_rejected'  # The fleet refused some of an agent's records.

    # Answers
    AGENT_UNKNOWN = 'agent_unknown'  # The memory has nothing of an agent that was named.
    ASSUMED = 'assumed'  # A convention filled in what the question or the map left open.
    BY_APPEARANCE = 'by_appearance'  # Nobody was looking for it; it was found in stored views.
    CLOSE_CALL = 'close_call'  # The answer could go the other way within the uncertainty.
    COLOUR_DIFFERS = 'colour_differs'  # Nothing remembered had that colour; a similar one is taken.
    FRAME_DIFFERS = 'frame_differs'  # A position is from another run or site, so it is no goal.
    INTERNAL_ERROR = 'internal_error'  # A bug stopped the answer.
    NO_MATCH = 'no_match'  # `locate` found nothing.
    NO_OPTION = 'no_option'  # No option says what was computed.
    NO_PLACE = 'no_place'  # A record has neither a named place nor a position.
    NO_SHARED_FRAME = 'no_shared_frame'  # Positions could not be compared.
    NOT_IN_VIEW = 'not_in_view'  # No working camera sees part of where the question looks.
    NOT_LOOKED_FOR = 'not_looked_for'  # It was not in the vocabulary, so absence means nothing.
    NOT_TRACKED = 'not_tracked'  # The noun is outside the vocabulary, and had only one look.
    OCCLUSION_UNKNOWN = 'occlusion_unknown'  # It was within a view, but may have been hidden.
    OTHER_REFERENT = 'other_referent'  # A phrase may well mean another, with another answer.
    PASSED_OVER = 'passed_over'  # A doubtful detection also fitted, beside a surer one.
    REFERENCE_FRAME = 'reference_frame'  # It is measured from another frame than the one asked for.
    SEVERAL_MATCHES = 'several_matches'  # More than one object fitted, and one was taken.
    SEVERAL_TIMES = 'several_times'  # More than one occasion fitted, and the latest was taken.
    SIMILAR_COLOUR = 'similar_colour'  # An object's colour is easily taken for the one asked for.
    SPELLING = 'spelling'  # A word was read as another.
    STALE_MAP = 'stale_map'  # The map is older than `stale_map_s`, or than its bag's end.
    TRACKS_COUNTED = 'tracks_counted'  # An object that moved while out of view counts again.
    UNVERIFIED = 'unverified'  # Part of a phrase could not be checked.
    VIEW_UNKNOWN = 'view_unknown'  # What an agent had in view cannot be told.
    WEAK_EVIDENCE = 'weak_evidence'  # The answer rests on matching words.
    WORDS_IGNORED = 'words_ignored'  # A remark beside the question was passed over.

    # The VLM
    NO_IMAGES = 'no_images'  # The VLM saw only the text map.
    NO_SUB_QUERIES = 'no_sub_queries'  # `egomas` searched for the question itself.
    VLM_ANSWER = 'vlm_answer'  # The words are the VLM's, unchecked.
    VLM_PROMPT_CUT = 'vlm_prompt_cut'  # Some pictures or evidence were not shown to the VLM.
    VLM_REPLY_CUT = 'vlm_reply_cut'  # The VLM ran out of tokens before it had finished.
    VLM_PLAN = 'vlm_plan'  # The VLM read the question.
    VLM_UNAVAILABLE = 'vlm_unavailable'  # The VLM was needed, and could not be used.

    # Enum's own would show the member's name, and differently in each version of Python.
    def __str__(self) -> str:
        return str.__str__(self)

    def __repr__(self) -> str:
        return str.__repr__(self)

    def __format__(self, format_spec: str) -> str:
        return str.__format__(self, format_spec)


ForeignCode = NewType('ForeignCode', str)
"""A code from a file or from another robot, which this version does not know."""


@dataclass(frozen=True)
class Notice:
    """A warning: `code` is stable and for programs (`camera_missing`), `text` is for people."""

    code: NoticeCode | ForeignCode
    text: str


def read_notice(code: str, text: str) -> Notice:
    """Return a warning that came from outside, whether or not its code is known."""
    try:
        return Notice(NoticeCode(code), text)
    except ValueError:
        return Notice(ForeignCode(code), text)
