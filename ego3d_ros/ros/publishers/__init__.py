"""What the nodes publish: maps, markers, images and diagnostics."""
