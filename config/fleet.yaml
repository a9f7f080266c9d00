# One file for a fleet's base and its robots; each node takes what is its own. Add each rig's
# cameras, or let them be discovered. docs/parameters.md lists the rest.
/**:
  ros__parameters:
    # A robot keeps its memory, and its questions, to itself unless it joins.
    join_fleet: true
    # With this, anyone on the ROS graph can erase a machine's copy. Without it, an erasure made
    # elsewhere does not reach that copy, and `ego3d memory forget` erases on the spot.
    # allow_forget: true

    # Every robot localises on one map, so their positions can be compared.
    shared_frame: map
    map_id: north_depot
    time_zone: Europe/Berlin
    # Named polygons in that frame; see docs/site.md.
    # places_file: /etc/robot/places.yaml

    # What each robot remembers of itself.
    battery_topic: battery_state
    action_names: [navigate_to_pose]
    # Thumbnails show people.
    thumbnails: true
    keep_detail_days: 14.0
    max_disk_mb: 2000.0

    # The base finds its robots by itself. Across a bridge, list them.
    # fleet_agents: [robot_a, robot_b]
    # For all robots together.
    sync_bytes_per_s: 250000
