"""What the nodes listen to: sensors, transforms and a robot's activity."""
