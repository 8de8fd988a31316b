import { removeSso, type SsoView, setSso, showSso } from '../../admin/sign-in/sso.ts'
import { readVariable } from '../flags/secrets.ts'
import { type Command, command } from '../frame/command.ts'
import { note, table } from '../terminal/output.ts'

function describe({ issuer, client_id, has_client_secret, redirect_uri }: SsoView): string {
  const provider = issuer
    ? [
        ['Issuer', issuer],
        ['Client id', client_id as string],
        ['Client secret', has_client_secret ? 'sealed' : 'none'],
      ]
    : [['Issuer', 'none; people sign in by link']]
  return table([...provider, ['Redirect URI', redirect_uri]])
}

export const set: Command = command({
  args: {
    issuer: { type: 'string', valueHint: 'URL', required: true, description: "The provider's issuer" },
    'client-id': { type: 'string', valueHint: 'ID', required: true, description: "The gateway's client id there" },
    'client-secret-env': { type: 'string', valueHint: 'VAR', description: 'The variable that holds its client secret' },
  },
  async run({ args, admin, show }) {
    const variable = args['client-secret-env']
    const client_secret = variable === undefined ? undefined : readVariable('client-secret-env', variable)
    show(await setSso(await admin(), { issuer: args.issuer, client_id: args['client-id'], client_secret }), describe)
    note('\nRegister that redirect URI with the provider. Only people who were added with --email can sign in.')
  },
})

export const show: Command = command({
  run: async ({ admin, show }) => show(await showSso(await admin(), {}), describe),
})

export const remove: Command = command({
  run: async ({ admin, show }) => show(await removeSso(await admin(), {}), () => 'People now sign in by link only.'),
})
