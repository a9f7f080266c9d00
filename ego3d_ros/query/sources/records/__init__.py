"""Questions about the past and about other agents, answered from a memory file."""
