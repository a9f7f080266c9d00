"""The calling end of services and actions."""
