"""What to do about each fault, in the words that the doctor and the console both use."""

from ego3d_ros.core.notice import NoticeCode

CLOCK_FIX = (
    "Synchronise the computers with chrony or PTP, and have the driver stamp with ROS's clock, "
    "not the sensor's own. In a simulator or a replay, every node needs use_sim_time."
)
CALIBRATION_FIX = 'Calibrate it again, at the resolution and crop that it runs at.'
_DETECTOR_FIX = (
    "Have the detector copy each image's header, and compare its settings with those in "
    'docs/detectors.md.'
)
_DRIVER_FIX = 'See that its driver runs and that `ros2 topic hz` shows it.'
_FORMAT_FIX = 'Set the driver to a format that docs/recordings.md lists.'

FIXES: dict[str, str] = {
    NoticeCode.BAD_MESSAGE: _FORMAT_FIX,
    NoticeCode.BAD_TRANSFORM: 'Mend the node or the URDF that publishes it.',
    NoticeCode.BODY_FRAME: (
        "Give the driver's messages the optical frame, which has z forward and y down."
    ),
    NoticeCode.BOXES_MISPLACED: _DETECTOR_FIX,
    NoticeCode.BOXES_MISSING: (
        'See that the detector runs, and that it also publishes when it finds nothing. If it is '
        "only slow, this ends with its second message, or set 'sensor_timeout_s' above its period."
    ),
    NoticeCode.BOXES_UNMATCHED: _DETECTOR_FIX,
    NoticeCode.CALIBRATION_APPROXIMATE: 'Calibrate the camera, and put its frame in TF.',
    NoticeCode.CALIBRATION_ODD: CALIBRATION_FIX,
    NoticeCode.CAMERA_IGNORED: "If it is a camera, calibrate it, or list it in 'cameras'.",
    NoticeCode.CLASS_UNNAMED: (
        "Set 'detection_classes' to coco, to the model's labels.txt or data.yaml, or to its names."
    ),
    NoticeCode.CLOCK_SKEW: CLOCK_FIX,
    NoticeCode.DEPTH_MISSING: "If it is not wanted, set 'use_depth' to false.",
    NoticeCode.FRAMES_UNCLEAR: 'Compare it with `ros2 run tf2_tools view_frames`.',
    NoticeCode.IMAGE_LATE: "Raise 'set_deadline_s', or find what delays this camera.",
    NoticeCode.LIDAR_MISSING: (
        "Put the LiDAR's frame in TF and list its topic in 'lidar_topics', or set 'use_lidar' to "
        'false.'
    ),
    NoticeCode.NO_CALIBRATION: 'Calibrate the camera, and have its driver publish CameraInfo.',
    NoticeCode.NO_TRANSFORM: (
        'Join the two frames in TF, with stamps from the same clock as the sensors. If the '
        "transforms are only late, raise 'tf_wait_s'."
    ),
    NoticeCode.SAME_POSE: "Set each driver's frame_id, and put both frames in TF.",
    NoticeCode.STAMP_REPEATED: 'See that one driver publishes it, and stamps each capture anew.',
    NoticeCode.TIME_RESET: 'Unless a bag was looping, stop the clock from being stepped.',
    NoticeCode.TOPIC_SILENT: _DRIVER_FIX,
    NoticeCode.ZERO_STAMP: 'Have the driver stamp each message with the time of capture.',
    # Perception
    NoticeCode.BODY_UNKNOWN: "Drive a few metres, or set 'footprint'.",
    NoticeCode.CAMERA_MASKED: 'Move the camera, or trim its mask.',
    NoticeCode.CAMERA_MISSING: f"Check the camera's cable and power. {_DRIVER_FIX}",
    NoticeCode.CAMERA_STALE: "Use fewer cameras or a faster computer, or set 'tiling' to false.",
    NoticeCode.DEPTH_UNAVAILABLE: "Run `ego3d models pull`, or set 'depth_model' to none.",
    NoticeCode.DEPTH_UNIT: (
        'Have the driver publish 16UC1 in millimetres, and 32FC1 and clouds in metres. If the '
        "robot really is that high, have odometry or 'ground_z_m' say so."
    ),
    NoticeCode.ENVIRONMENT_DIFFERS: "Leave 'environment' out, so that the images decide.",
    NoticeCode.FRAME_DROPPED: _FORMAT_FIX,
    NoticeCode.GROUND_HEIGHT: "Leave 'ground_z_m' out, so that the ground is estimated.",
    NoticeCode.MASK_UNUSED: "Give the mask its camera's name, which `ego3d doctor` prints.",
    NoticeCode.MOUNT_DIFFERS: (
        'Show its points in RViz, and mend its transform until the floor is level and below. '
        'The base and odometry frames need z up.'
    ),
    NoticeCode.NOT_LOCALISED: "Start localisation, or correct 'shared_frame'.",
    NoticeCode.NOT_RANGED: "Give that kind of object its size in a 'priors_file'.",
    NoticeCode.RANGE_EMPTY: 'See that nothing covers the sensor, and that its driver is set up.',
    NoticeCode.RUNTIME_FALLBACK: 'It works, but more slowly. See docs/runtimes.md.',
    # The fleet
    NoticeCode.AGENT_NAME_CLASH: 'Launch each robot with its own namespace.',
    NoticeCode.AGENT_OUT_OF_DATE: (
        'See that the robot is switched on and on the network, and runs with join_fleet:=true.'
    ),
    NoticeCode.ERASURE_REFUSED: 'Launch that machine with allow_forget:=true.',
    NoticeCode.RECORDS_REJECTED: "Check the robot's clock. Import others' history at the base.",
}
