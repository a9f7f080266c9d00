"""One module for each executable: a node, and its `main`."""
