"""Recorded sources of frame sets: rosbag2 and nuScenes."""
