identity:
  name: example-agent

sandbox:
  command: [node, examples/agent/agent.js]

mcp:
  servers:
    - id: everything
      url: http://127.0.0.1:3001/mcp
      tools: [echo, get-sum]
      price_usd: "0.001"

spending:
  max_per_run_usd: "0.05"
  max_per_day_usd: "1"

limits:
  max_duration_seconds: 60
