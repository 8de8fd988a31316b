import { fileURLToPath } from 'node:url'
import { output, scratchPath } from '../processes.js'
import { absolute } from '../rows.js'
import { Sablegw } from '../systems/sablegw.js'
import { startUpstream } from '../systems/upstream.js'
import { WORKLOADS } from '../workloads.js'
import { warmWrk } from '../wrk.js'

export async function slowDisk(settings) {
  const library = scratchPath('slow-sync.so')
  await output(['cc', '-shared', '-fPIC', '-o', library, fileURLToPath(new URL('../slow-sync.c', import.meta.url))])
  const gateway = await Sablegw.start(
    { ...settings, launcher: ['env', `LD_PRELOAD=${library}`] },
    await startUpstream(),
  )
  const { rate, p50 } = await warmWrk(await gateway.target(), WORKLOADS.small(), { ...settings, connections: 128 })
  await gateway.finish()
  if (p50 < 20) throw new Error(`A call took ${p50} ms, so it did not wait for two slow syncs.`)
  const label = 'Small calls on 128 connections, with 10 ms added to every sync'
  return [absolute(label, '/s', { sablegw: rate }, { atLeast: [3000, 5000] })]
}
