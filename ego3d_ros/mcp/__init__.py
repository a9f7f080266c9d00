"""The MCP server: measured answers as tools for agents."""
