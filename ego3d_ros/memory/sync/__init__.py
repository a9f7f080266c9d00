"""Replication of each agent's memory to the fleet's, over any transport."""
