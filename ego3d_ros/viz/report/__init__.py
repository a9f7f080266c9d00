"""One self-contained HTML file of a recording or a memory."""
