import { existsSync } from 'node:fs'
import { readAgentfile } from '../../run/agentfile/read.ts'
import { checkAgainstHome } from '../../run/servers.ts'
import { type Command, command } from '../frame/command.ts'
import { byLine, findingLines, hasErrors } from './agentfile-findings.ts'

const NO_HOME = 'There is no home yet, so no server is registered under this name; add it before a run.'

export const validate: Command = command({
  args: { agentfile: { type: 'positional', description: 'The Agentfile to check' } },
  async run({ args, home, admin, show }) {
    const { agentfile, findings } = readAgentfile(args.agentfile)
    if (agentfile) {
      const used = agentfile.servers.filter((server) => 'use' in server)
      // Checking a file makes no home, and needs one only for `use`.
      if (used.length > 0 && (home.databaseUrl || existsSync(home.storeFile)))
        findings.push(...(await checkAgainstHome((await admin()).store, agentfile)))
      else for (const { line } of used) findings.push({ severity: 'warning', line, message: NO_HOME })
    }
    const valid = !hasErrors(findings)
    const verdict = `${args.agentfile} is ${valid ? 'valid' : 'not valid'}.`
    show({ valid, findings: byLine(findings) }, () => [...findingLines(args.agentfile, findings), verdict].join('\n'))
    return valid ? 0 : 1
  },
})
