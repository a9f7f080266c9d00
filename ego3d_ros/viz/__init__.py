"""Pictures of a map: overlays, the mosaic, the bird's-eye view and the HTML report."""
