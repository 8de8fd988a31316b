import { fileURLToPath } from 'node:url'
import { freePort } from '../../test/support/free-port.js'
import { LOAD_CORE, launchServer } from '../processes.js'

const mock = (name) => [process.execPath, fileURLToPath(new URL(`../mock/${name}.js`, import.meta.url))]

export async function startUpstream(scale = 1) {
  const port = await freePort()
  const server = await launchServer([...mock('http'), `${port}`, `${scale}`], port)
  return { ...server, url: `${server.origin}/mcp` }
}

/** Each gateway starts this itself, and would otherwise share its core with it. */
export const STDIO_UPSTREAM = { command: [...LOAD_CORE, ...mock('stdio')] }
