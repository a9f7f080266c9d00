"""The parts put together, for nodes, the command line and benchmarks alike."""
