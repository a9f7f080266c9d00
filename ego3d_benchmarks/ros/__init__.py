"""The parts of `ego3d bench` that need ROS."""
