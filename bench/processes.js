import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, mkdirSync, openSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { ROOT } from '../build/paths.js'

// In the checkout, since a temporary folder may be in memory, where an fsync costs nothing.
export const OUTPUT = join(ROOT, 'dist/bench')
const SCRATCH = join(OUTPUT, `scratch-${process.pid}`)

/** The system under test has one core. This process, and so the mock and wrk, have the other. */
export const GATEWAY_CORE = ['taskset', '-c', '0']
export const LOAD_CORE = ['taskset', '-c', '1']

const BOTH_CORES = ['taskset', '-c', '0,1']

/** Moves this process, and so all that it starts from now on. */
export const moveTo = (cores) => output(['taskset', '--all-tasks', '--pid', ...cores.slice(1), `${process.pid}`])

/** Runs `work` with settings under which the system under test and the load share both cores. */
export async function onBothCores(settings, work) {
  await moveTo(BOTH_CORES)
  try {
    return await work({ ...settings, cores: BOTH_CORES })
  } finally {
    await moveTo(LOAD_CORE)
  }
}

// Variables such as NODE_OPTIONS or NODE_EXTRA_CA_CERTS would change what is measured.
const ENV = { PATH: process.env.PATH, HOME: process.env.HOME, NODE_ENV: 'production' }

const running = new Set()
let paths = 0

/** A new name in a folder that `cleanUp` deletes. */
export function scratchPath(name) {
  mkdirSync(SCRATCH, { recursive: true })
  return join(SCRATCH, `${++paths}-${name}`)
}

export async function output([program, ...args], options) {
  return (await promisify(execFile)(program, args, { env: ENV, maxBuffer: 2 ** 28, ...options })).stdout
}

/** Starts a program whose output goes to a file, as a service's would. */
export function launch([program, ...args], { cwd } = {}) {
  const log = scratchPath('log')
  const file = openSync(log, 'w')
  const child = spawn(program, args, { cwd, env: ENV, stdio: ['ignore', file, file] })
  closeSync(file)
  const exited = once(child, 'exit').finally(() => running.delete(launched))
  const megabytes = (field) =>
    readFileSync(`/proc/${child.pid}/status`, 'utf8').match(`${field}:\\s*(\\d+)`)?.[1] / 1024
  const launched = {
    exited,
    failure: () => new Error(`${args.join(' ')} failed: ${readFileSync(log, 'utf8').slice(-1000)}`),
    memory: () => megabytes('VmRSS'),
    peakMemory: () => megabytes('VmHWM'),
    /** The processor time of the thread that serves requests, which is the process's first. */
    threadMicroseconds: () =>
      Number.parseInt(readFileSync(`/proc/${child.pid}/task/${child.pid}/schedstat`, 'utf8'), 10) / 1000,
    handles: () => readdirSync(`/proc/${child.pid}/fd`).length,
    async stop(signal = 'SIGTERM') {
      child.kill(signal)
      await exited
    },
  }
  running.add(launched)
  return launched
}

/** Starts a server and waits until its port takes a connection, which is `startMs` later. */
export async function launchServer(command, port) {
  const started = performance.now()
  const server = launch(command)
  while (!(await accepts(port))) {
    if (!running.has(server) || performance.now() - started > 30_000) throw server.failure()
    await sleep(2)
  }
  return { ...server, origin: `http://127.0.0.1:${port}`, startMs: performance.now() - started }
}

async function accepts(port) {
  const socket = connect(port, '127.0.0.1')
  try {
    await once(socket, 'connect')
    // A client can be given the very port that it dials, and then connects to itself.
    return socket.localPort !== port
  } catch {
    return false
  } finally {
    socket.destroy()
  }
}

/** Runs a command that must succeed on the gateway's core, and gives its time and its peak memory. */
export async function timeCommand(command, options) {
  const started = performance.now()
  const launched = launch([...GATEWAY_CORE, ...command], options)
  let megabytes = 0
  const sampler = setInterval(() => {
    megabytes = launched.peakMemory() || megabytes
  }, 50)
  const [code] = await launched.exited.finally(() => clearInterval(sampler))
  if (code !== 0) throw launched.failure()
  return { ms: performance.now() - started, megabytes }
}

export async function cleanUp() {
  // Newest first, so that a gateway goes before its upstream.
  for (const launched of [...running].reverse()) await launched.stop()
  rmSync(SCRATCH, { recursive: true, force: true })
}
