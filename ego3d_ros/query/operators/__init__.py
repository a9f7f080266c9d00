"""Runs plans on one map."""
