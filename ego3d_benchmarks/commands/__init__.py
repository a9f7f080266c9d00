"""One module a command. Each adds itself to `ego3d` when it is imported."""
