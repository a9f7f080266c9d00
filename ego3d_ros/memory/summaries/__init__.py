"""Each agent's summary of a window, and the events that a fleet shares."""
