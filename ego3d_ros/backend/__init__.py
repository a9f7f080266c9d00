"""What the console and the MCP server stand on: running nodes, or files, behind one protocol."""
