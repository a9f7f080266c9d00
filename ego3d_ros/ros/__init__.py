"""The only code that imports ROS: thin adapters around the pipeline."""
