"""From a referring phrase to the objects that it means."""
