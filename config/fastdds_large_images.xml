<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS passes messages between processes through 512 KiB of shared memory, and drops
  best-effort images that do not fit. This profile makes it 128 MiB.

  It is the PUBLISHER that needs it, so set it for camera drivers and for `ros2 bag play`:
    export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/fastdds_large_images.xml

  Add no network transport here. ROS appends its own to this list, so one from this file would
  stay open under ROS_LOCALHOST_ONLY. Of two shared memories, Fast DDS sends through the first.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>shm</transport_id>
      <type>SHM</type>
      <segment_size>134217728</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>shm</transport_id>
      </userTransports>
      <useBuiltinTransports>true</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
