"""A chart grammar of English questions, about the present and the past alike."""
