<?xml version="1.0" encoding="UTF-8"?>
<!--
  Cyclone DDS for a robot with large images, and for a fleet on Wi-Fi. For every process:
    export RMW_IMPLEMENTATION=rmw_cyclonedds_cpp CYCLONEDDS_URI=file:///path/to/cyclonedds.xml
  Linux must allow the buffer: sysctl -w net.core.rmem_max=67108864

  Do not set AllowMulticast here. This file comes after ROS's settings, so it would undo
  ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST.
-->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <Discovery>
      <ParticipantIndex>auto</ParticipantIndex>
      <MaxAutoParticipantIndex>100</MaxAutoParticipantIndex>
      <!-- Where the access point drops multicast, add the base on each robot. -->
      <Peers>
        <Peer Address="localhost"/>
      </Peers>
    </Discovery>
    <Internal>
      <SocketReceiveBufferSize max="64MB"/>
      <Watermarks>
        <WhcHigh>8MB</WhcHigh>
      </Watermarks>
    </Internal>
  </Domain>
</CycloneDDS>
