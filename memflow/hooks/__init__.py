"""The hooks of Claude Code and Codex, and their installer. A hook imports only the standard library."""
