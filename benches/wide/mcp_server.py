"""An MCP server on standard streams. Its one tool, `rows`, answers with `count` lines."""

from __future__ import annotations

import json
import sys
from typing import Any


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        about = {"name": "rows", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        schema = {"type": "object", "properties": {"count": {"type": "number"}}}
        return {"tools": [{"name": "rows", "inputSchema": schema, "annotations": {"readOnlyHint": True}}]}
    count = params["arguments"]["count"]
    return {
        "content": [{"type": "text", "text": "a row of some fifty bytes, as a query would give\n" * count + "last"}]
    }


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
