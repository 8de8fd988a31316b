import type { Finding } from '../../run/agentfile/agentfile.ts'
import { readAgentfile } from '../../run/agentfile/read.ts'
import { readSecrets } from '../../run/environment.ts'
import { runAgent } from '../../run/run-agent.ts'
import { checkAgainstHome } from '../../run/servers.ts'
import { type Command, command, UsageError } from '../frame/command.ts'
import { note } from '../terminal/output.ts'
import { findingLines, hasErrors } from './agentfile-findings.ts'

export const run: Command = command({
  args: {
    agentfile: {
      type: 'positional',
      description: 'The Agentfile. The command follows "--", or is its sandbox.command',
    },
    mount: {
      type: 'string',
      multiple: true,
      valueHint: 'PATH[:ro]',
      description: 'Also give the agent this file or folder, to write or with :ro only to read',
    },
    unconfined: { type: 'boolean', description: 'Use no sandbox: nothing keeps the agent from going around the gate' },
  },
  takesRest: true,
  async run({ args, rest, admin }) {
    if (args.mount && args.unconfined) throw new UsageError('--mount means nothing with --unconfined')
    const passes = (findings: Finding[]): boolean => {
      for (const line of findingLines(args.agentfile, findings)) note(line)
      return !hasErrors(findings)
    }
    const { agentfile, findings } = readAgentfile(args.agentfile)
    if (!passes(findings) || !agentfile) return 1
    const command = rest.length > 0 ? rest : agentfile.command
    if (!command?.[0])
      throw new UsageError('There is nothing to run: give a command after "--", or set sandbox.command')
    const secrets = readSecrets(agentfile, process.env)
    const opened = await admin()
    if (!passes(await checkAgainstHome(opened.store, agentfile))) return 1

    if (args.unconfined)
      note('Unconfined: the agent can read the sablegw home and the Agentfile, and go around the gate.')
    if (agentfile.gates.tools.length > 0 || agentfile.flow === 'approve')
      note('To decide on gated calls, run "sablegw approvals watch" in another terminal.')
    const request = { agentfile, agentfilePath: args.agentfile, secrets, command, mounts: args.mount ?? [] }
    return runAgent(opened, { ...request, confined: !args.unconfined, tell: note, passes })
  },
})
