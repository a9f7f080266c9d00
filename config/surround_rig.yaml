# An outdoor robot with four cameras. Copy this and pass it as params_file.
# Everything is optional: with no file, cameras and frames are discovered.
# docs/parameters.md lists the rest.
/**:
  ros__parameters:
    # Relative topics are under the robot's namespace. Each needs a camera_info beside it.
    cameras:
      - front/image_raw
      - left/image_raw
      - right/image_raw
      - rear/image_raw/compressed
    base_frame: base_link
    fixed_frame: odom
    # Where the ground is in the base frame: minus the axle height if base_link is on the axle.
    ground_z_m: -0.15
    # Corners as x, y. ROS refuses a list that mixes 1 with 0.5, so give each a decimal point.
    footprint: [0.5, 0.3, -0.5, 0.3, -0.5, -0.3, 0.5, -0.3]

    environment: outdoor
    # What is tracked all the time. Questions can still name anything else.
    # vocabulary: [person, forklift, truck, pallet]

    # A LiDAR makes ranges much better.
    # lidar_topics: [lidar/points]

    # Let a fleet's base copy this robot's memory.
    # join_fleet: true
    # In a fleet that localises on one map, these let robots compare positions.
    # shared_frame: map
    # map_id: north_depot
