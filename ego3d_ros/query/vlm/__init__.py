"""Open questions, which a VLM answers from pictures or records, and what it is trusted with."""
