"""Standing questions: read once, checked on every map, and reported when they change."""
