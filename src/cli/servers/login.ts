import { loginToServer } from '../../admin/servers/login.ts'
import { printable } from '../../wire/printable.ts'
import { NAMED } from '../flags/edit.ts'
import { readVariable } from '../flags/secrets.ts'
import { ifGiven } from '../flags/values.ts'
import { type Command, command, UsageError } from '../frame/command.ts'
import { allowlist, warn } from '../rules/describe.ts'
import { FOR_FLAG } from './flags.ts'
import { TerminalBrowser } from './login-browser.ts'

const LOOPBACK_URL = /^http:\/\/(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(\/[^#]*)?$/

export const login: Command = command({
  args: {
    ...NAMED,
    ...FOR_FLAG,
    'client-id': {
      type: 'string',
      valueHint: 'ID',
      description: 'A client that you registered, or the URL of its metadata; else one is registered',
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
    issuer: { type: 'string', valueHint: 'URL', description: 'Trust metadata that names this issuer, and not its own' },
    'assume-pkce': {
      type: 'boolean',
      description: 'Go on though the metadata does not promise PKCE',
      negativeDescription: 'Insist on that again',
    },
    'omit-resource': {
      type: 'boolean',
      description: 'Ask for the token by its scopes alone',
      negativeDescription: 'Name the server as its resource again',
    },
  },
  async run({ args, admin, show }) {
    const { 'client-id': client_id, 'client-secret-env': variable, 'redirect-url': redirectUrl, scope, issuer } = args
    if (variable && !client_id) throw new UsageError('--client-secret-env needs --client-id')
    if (redirectUrl !== undefined && !(LOOPBACK_URL.test(redirectUrl) && URL.canParse(redirectUrl))) {
      throw new UsageError('--redirect-url must be an http:// URL on 127.0.0.1, localhost or [::1]')
    }
    const client_secret = ifGiven('client-secret-env', variable, readVariable)?.trim()
    const overrides = { issuer, assume_pkce: args['assume-pkce'], omit_resource: args['omit-resource'] }
    const input = { id: args.name, person: args.for, client_id, client_secret, scope, ...overrides }
    const browser = new TerminalBrowser(redirectUrl)
    const { server, ...result } = await loginToServer(await admin(), input, browser).finally(() => browser.close())
    const { server_name, warnings } = result
    warn(warnings)
    if (server) {
      show(
        { ...server, warnings },
        () => `Logged in to ${server_name}. Permitted tools: ${allowlist(server.allowed_tools)}`,
      )
    } else show(result, () => printable(`Logged in to ${server_name} for ${args.for}.`))
    return result.works ? 0 : 1
  },
})
