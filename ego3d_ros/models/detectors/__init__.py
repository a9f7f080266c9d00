"""Detectors, of fixed classes or of any phrase."""
