"""The demo: a short drive, questions about it with their true answers, and a picture."""
