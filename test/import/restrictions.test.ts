import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { readClientConfig } from '../../src/admin/import/client-config.ts'
import { readClientFile } from '../../src/admin/import/client-file.ts'
import { obstacleIn, sortTools } from '../../src/admin/import/restrictions.ts'
import { CLIENT_VARIABLES, writeUnder } from './user.ts'

/** What the files say of the first one's first server in the project "work": an obstacle, or its tools' fates. */
function outcome(files: Record<string, object | string>) {
  const user = mkdtempSync(join(tmpdir(), 'sablegw-test-'))
  onTestFinished(() => rmSync(user, { recursive: true }))
  for (const name of CLIENT_VARIABLES) vi.stubEnv(name, undefined)
  vi.stubEnv('HOME', user)
  const [path] = Object.entries(files).map(([name, content]) => writeUnder(user, name, content))
  const config = readClientConfig(readClientFile(path))
  const restrictions = config.restrictions(config.entries[0], join(user, 'work'))
  const { denied, asked } = sortTools(['read', 'write', 'wipe.all'], restrictions)
  return obstacleIn(restrictions) ?? `denied: ${denied}; asked: ${asked};`
}

const db = { command: 'node' }
const mcpServers = { db }
const claude = (settings: object, name = '.claude/settings.json') => ({
  '.claude.json': { mcpServers },
  [name]: settings,
})
const codex = (lines: string) => ({ '.codex/config.toml': `[mcp_servers.db]\ncommand = "node"\n${lines}` })
const gemini = (settings: object) => ({ '.gemini/settings.json': { mcpServers, ...settings } })
const policy = (lines: string) => ({ ...gemini({}), '.gemini/policies/a.toml': `[[rule]]\n${lines}` })
const opencode = (settings: object) => ({ '.config/opencode/opencode.json': { mcp: { db }, ...settings } })
const zed = (agent: object) => ({ '.config/zed/settings.json': { context_servers: { db }, agent } })
const entry = (fields: object) => ({ '.cursor/mcp.json': { mcpServers: { db: { ...db, ...fields } } } })

test.each([
  [entry({ disabled: true }), 'It is disabled'],
  [{ 'work/.mcp.json': { mcpServers, disabledMcpServers: ['db'] } }, 'disabledMcpServers'],
  [{ '.cursor/mcp.json': { mcpServers, mcp: { excluded: ['db'] } } }, 'mcp.excluded'],
  [entry({ includeTools: [] }), 'denied: read,write,wipe.all;'],
  [entry({ includeTools: ['read(path)'] }), 'denied: write,wipe.all;'],
  [entry({ excludeTools: 'write' }), 'denied: write;'],
  [entry({ tools: ['*'], alwaysAllow: ['read'], sandboxEnabled: false }), 'denied: ; asked: ;'],
  [entry({ toolFilter: { only: ['read'] } }), '"toolFilter"'],
  [entry({ disabledTools: { write: true } }), '"disabledTools"'],
  [entry({ oauth: { scopes: ['read'] } }), 'oauth.scopes'],
  [
    claude({ permissions: { deny: ['mcp__db__wipe_all', 'mcp__db2', 'Bash(*)'], ask: ['mcp__db__w*'] } }),
    'denied: wipe.all; asked: write;',
  ],
  [claude({ permissions: { ask: ['mcp__db'] } }, 'work/.claude/settings.local.json'), 'asked: read,write,wipe.all;'],
  [claude({ permissions: { ask: ['mcp__*'], deny: ['mcp__*__write'] } }), 'denied: write; asked: ;'],
  [claude({ deniedMcpServers: [{ serverCommand: ['node'] }] }), 'deniedMcpServers'],
  [claude({ hooks: { PreToolUse: [{ matcher: 'mcp__db__.*' }] } }), 'A hook'],
  [claude({ hooks: { PreToolUse: [{ matcher: 'Bash|mcp__.*' }] } }), 'denied: ; asked: ;'],
  [claude('---\ndisallowedTools:\n  - mcp__db__write\n---', '.claude/agents/a.md'), 'subagent'],
  [{ 'work/.mcp.json': { mcpServers }, 'work/.claude/settings.json': { disabledMcpjsonServers: ['db'] } }, 'disabled'],
  [codex('enabled_tools = ["read", "write"]\ndisabled_tools = ["write"]'), 'denied: write,wipe.all;'],
  [codex('default_tools_approval_mode = "prompt"\ntools.read.approval_mode = "approve"'), 'asked: write,wipe.all;'],
  [codex('default_tools_approval_mode = "writes"'), 'approval mode "writes"'],
  [{ ...codex(''), 'work/.codex/config.toml': 'mcp_servers.db.enabled = false' }, 'changes it'],
  [gemini({ mcp: { excluded: ['db'] } }), 'mcp.excluded'],
  [gemini({ mcp: { allowed: ['db'] } }), 'add "sablegw"'],
  [gemini({ tools: { exclude: ['mcp_db_write', 'read'] } }), 'denied: read,write;'],
  [{ ...gemini({}), '.gemini/mcp-server-enablement.json': { db: { enabled: false } } }, 'disabled'],
  [policy('mcpName = "db"\ntoolName = ["write"]\ndecision = "ask_user"'), 'asked: write;'],
  [policy('mcpName = "*"\ntoolName = "write"\ndecision = "deny"'), 'denied: write;'],
  [policy('mcpName = "db"\nargsPattern = "x"\ndecision = "deny"'), 'condition'],
  [
    opencode({ tools: { 'db_*': false }, permission: { db_read: 'allow', db_write: 'ask' } }),
    'denied: wipe.all; asked: write;',
  ],
  [opencode({ agent: { plan: { tools: { 'db*': false } } } }), 'agent "plan"'],
  [
    zed({
      tool_permissions: { tools: { 'mcp:db:write': { default: 'deny' }, 'mcp:db:read': { default: 'confirm' } } },
    }),
    'denied: write; asked: read;',
  ],
  [zed({ profiles: { ask: { context_servers: { db: { tools: { write: false } } } } } }), 'profile "ask"'],
  [{ ...entry({}), '.cursor/cli-config.json': { permissions: { deny: ['Mcp(*:w*)'] } } }, 'denied: write,wipe.all;'],
  [
    {
      '.config/Code/User/mcp.json': { servers: { db } },
      '.config/Code/User/settings.json': { 'chat.tools.eligibleForAutoApproval': { 'db/write': false } },
    },
    'asked: write;',
  ],
])('%j gives %s', (files, expected) => expect(outcome(files)).toContain(expected))
