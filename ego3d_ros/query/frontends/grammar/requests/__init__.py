"""The rules for what a question asks, one module a subject. Each request gives a plan."""
