"""Sensor messages -> frame sets: rig discovery, synchronisation, calibration and decoding."""
