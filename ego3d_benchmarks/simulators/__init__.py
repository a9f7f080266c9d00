"""Generated worlds that only benchmarks use, each with its truth."""
