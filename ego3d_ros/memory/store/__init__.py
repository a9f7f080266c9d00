"""The memory file: its schema, reader and writer, retention, erasure and backup."""
