"""Camera models and transforms over time."""
