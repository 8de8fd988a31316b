import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { scratchPath, timeCommand } from '../processes.js'
import { absolute, medianOf } from '../rows.js'
import { startRival } from '../systems/rivals.js'
import { Sablegw } from '../systems/sablegw.js'
import { startUpstream } from '../systems/upstream.js'

const medianMs = (command, options) => medianOf(11, async () => (await timeCommand(command, options)).ms)

export async function startup(settings) {
  const upstream = await startUpstream()
  const gateway = await Sablegw.start(settings, upstream)
  const listening = {
    sablegw: await medianOf(11, async () => {
      await gateway.server.stop()
      await gateway.serve()
      return gateway.server.startMs
    }),
  }
  await gateway.server.stop()
  for (const name of settings.rivals) {
    listening[name] = await medianOf(3, async () => {
      const { server } = await startRival(name, settings, upstream)
      await server.stop()
      return server.startMs
    })
  }
  return [
    absolute('Start to listening', 'ms', listening, { atMost: [250, 125] }),
    absolute('`--help`', 'ms', { sablegw: await medianMs([...settings.command, '--help']) }, { atMost: [100, 50] }),
  ]
}

/** The whole of a confined run whose agent does nothing, so its end counts as well as its start. */
export async function run(settings) {
  const upstream = await startUpstream()
  const cwd = scratchPath('agent')
  mkdirSync(cwd)
  const servers = [{ id: 'mock', url: upstream.url, tools: ['small'] }]
  writeFileSync(join(cwd, 'agent.yaml'), JSON.stringify({ mcp: { servers } }))
  const confined = await medianMs(new Sablegw(settings).command('run agent.yaml', '--', 'true'), { cwd })
  const sablegw = confined - (await medianMs(['true']))
  return [absolute('Time that `run` adds to an agent', 'ms', { sablegw }, { atMost: [300] })]
}
