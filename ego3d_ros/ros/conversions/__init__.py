"""Turns core values into ROS messages, and back."""
