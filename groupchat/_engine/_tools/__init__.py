"""Tools: functions, subagents and MCP servers."""
