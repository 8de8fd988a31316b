# Applied at each start; see docs/config.md. "docker compose exec gateway sablegw keys rotate agent" shows a secret.
servers:
  # issues: {url: "https://mcp.example.org/mcp", auth-header-env: ISSUES_TOKEN, tools: ["@read-only"]}
keys:
  agent: { budget: 2/day }
