# shellcheck shell=bash
from_npm mcp @modelcontextprotocol/server-everything@2026.8.31
