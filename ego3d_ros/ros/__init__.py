"""The only code that imports ROS: the nodes, and thin adapters around the pipeline."""
