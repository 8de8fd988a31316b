import { loginToServer } from '../../admin/servers/login.ts'
import { NAMED } from '../flags/edit.ts'
import { readVariable } from '../flags/secrets.ts'
import { type Command, command, UsageError } from '../frame/command.ts'
import { allowlist, warned } from '../rules/describe.ts'
import { TerminalBrowser } from './login-browser.ts'

const LOOPBACK_URL = /^http:\/\/(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(\/[^#]*)?$/

export const login: Command = command({
  args: {
    ...NAMED,
    'client-id': {
      type: 'string',
      valueHint: 'ID',
      description: 'A client that you registered; else one is registered',
    },
    'client-secret-env': {
      type: 'string',
      valueHint: 'VAR',
      description: "The variable that holds that client's secret",
    },
    'redirect-url': {
      type: 'string',
      valueHint: 'URL',
      description: 'With --client-id, http://127.0.0.1:8788/callback by default',
    },
    scope: {
      type: 'string',
      valueHint: '"A B"',
      description: 'The scopes to ask for; else those that the server names',
    },
  },
  async run({ args, admin, show }) {
    const { 'client-id': client_id, 'client-secret-env': variable, 'redirect-url': redirectUrl, scope } = args
    if (variable && !client_id) throw new UsageError('--client-secret-env needs --client-id')
    if (redirectUrl !== undefined && !(LOOPBACK_URL.test(redirectUrl) && URL.canParse(redirectUrl))) {
      throw new UsageError('--redirect-url must be an http:// URL on 127.0.0.1, localhost or [::1]')
    }
    const client_secret = variable ? readVariable('client-secret-env', variable) : undefined
    const input = { id: args.name, client: client_id ? { client_id, client_secret } : undefined, redirectUrl, scope }
    const browser = new TerminalBrowser()
    const server = await loginToServer(await admin(), input, browser).finally(() => browser.close())
    show(
      warned(server),
      ({ name, allowed_tools }) => `Logged in to ${name}. Permitted tools: ${allowlist(allowed_tools)}`,
    )
    return server.test ? 0 : 1
  },
})
