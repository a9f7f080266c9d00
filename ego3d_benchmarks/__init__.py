"""`ego3d eval` and `ego3d bench`: accuracy and speed, measured. The product does not need it."""
