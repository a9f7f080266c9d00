"""The serving end of services and actions."""
