"""Many bags into one memory, on local processes or on a Ray cluster."""
