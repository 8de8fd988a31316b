"""Lists tools, then makes each call in one session, and prints what came back as JSON."""

import asyncio
import json
import sys

import httpx
from mcp import ClientSession, McpError
from mcp.client.streamable_http import streamable_http_client


async def attempt(session, call):
    try:
        result = await session.call_tool(call["name"], call["arguments"])
        return {"result": result.model_dump(mode="json", by_alias=True, exclude_none=True)}
    except McpError as refusal:
        return {"error": refusal.error.model_dump(mode="json")}


async def main(url, key, calls):
    async with (
        httpx.AsyncClient(headers={"authorization": f"Bearer {key}"}, timeout=20, trust_env=False) as http,
        streamable_http_client(url, http_client=http) as (read, write, _),
        ClientSession(read, write) as session,
    ):
        await session.initialize()
        tools = [tool.name for tool in (await session.list_tools()).tools]
        answers = [await attempt(session, call) for call in calls]
    print(json.dumps({"tools": tools, "answers": answers}))


asyncio.run(main(**json.load(sys.stdin)))
