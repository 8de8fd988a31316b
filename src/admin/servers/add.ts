import { z } from 'zod'
import { Problem } from '../../problem.ts'
import { change } from '../change.ts'
import { operation } from '../operation.ts'
import { checkArgumentRules, RULE_FIELDS } from '../rules/fields.ts'
import { newServer } from './defaults.ts'
import { MAX_SERVERS, SERVER_FIELDS, serverName, withSettings } from './settings.ts'
import { checkAddress, warnOfBareToken, withoutSecrets, withTarget } from './target.ts'
import { HTTP_FIELDS, STDIO_FIELDS } from './target-fields.ts'
import { type TriedServerView, tryServer } from './test.ts'

export const addServer = operation({
  summary: 'Register a server and try it. One that does not answer is still saved, with a warning',
  input: z.strictObject({ name: serverName, ...HTTP_FIELDS, ...STDIO_FIELDS, ...SERVER_FIELDS, ...RULE_FIELDS }),
  async run(admin, input): Promise<TriedServerView> {
    const server = withSettings(newServer(input.name), input)
    const target = withTarget(admin, undefined, input)
    await checkArgumentRules(input)
    await checkAddress(server, target)
    await change(admin, async ({ store, record }) => {
      if ((await store.servers.registered()).length >= MAX_SERVERS) {
        throw new Problem('conflict', `A gateway holds at most ${MAX_SERVERS} servers; remove one first.`)
      }
      await store.servers.save(server)
      await store.servers.setTarget(server.id, target)
      await record({ action: 'server.add', subject: server.id, server_id: server.id, details: withoutSecrets(input) })
    })
    const tried = await tryServer(admin, server)
    return { ...tried, warnings: [...warnOfBareToken(input), ...tried.warnings] }
  },
})
