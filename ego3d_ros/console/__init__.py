"""The console: a page for watching, asking and editing, which holds no logic of its own."""
