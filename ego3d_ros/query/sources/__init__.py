"""Where subjects are looked up: the pinned map, and the records of a memory."""
