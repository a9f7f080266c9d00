"""The two published methods, as modes `ego3d_vlm` and `egomas`."""
