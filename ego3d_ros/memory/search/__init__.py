"""Search over a memory file: an incremental lexical index, and embeddings."""
