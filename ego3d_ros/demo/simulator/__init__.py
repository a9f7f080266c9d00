"""What the generated recordings are made of: meshes, actors and a software renderer."""
