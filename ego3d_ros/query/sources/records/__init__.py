"""A memory's records as a source: sightings, what robots did, and what text says."""
