"""What can be read from keyframes: where things lie in them, what changed, and a search."""
