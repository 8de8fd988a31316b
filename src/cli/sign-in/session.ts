import { revokeSessions, startSession } from '../../admin/sign-in/tokens.ts'
import { ifGiven, readExpiry } from '../flags/values.ts'
import { type Command, command, UsageError } from '../frame/command.ts'

export const session: Command = command({
  args: {
    as: { type: 'string', valueHint: 'PERSON', description: 'Act as this person, with their role' },
    metrics: { type: 'boolean', description: 'A token that reads only /metrics, and by default does not expire' },
    expires: { type: 'string', valueHint: '12h|DATE', description: 'When the token stops working (12h)' },
    'revoke-all': { type: 'boolean', description: 'End every admin token, metrics token and portal sign-in' },
  },
  async run({ args, admin, show }) {
    if (args['revoke-all']) {
      if (args.metrics || args.expires || args.as !== undefined)
        throw new UsageError('--revoke-all takes no other flag')
      return show(await revokeSessions(await admin(), {}), ({ revoked }) => `Tokens revoked: ${revoked}.`)
    }
    const expires_at = ifGiven('expires', args.expires, readExpiry)
    const scope = args.metrics ? 'metrics' : 'admin'
    show(await startSession(await admin(), { scope, expires_at, as: args.as }), ({ token }) => token)
  },
})
