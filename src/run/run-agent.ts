import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { AuditEvent } from '../admin/ledger/audit-events.ts'
import type { Admin } from '../admin/operation.ts'
import { noteDefinitions } from '../gateway/listings/pins.ts'
import { removeSocketFolder } from '../sandbox/sockets.ts'
import { makePrivateFolder } from '../store/home.ts'
import { newId } from '../store/ids.ts'
import type { Agentfile, Finding } from './agentfile/agentfile.ts'
import { endRun, runFolder, sweepDeadRuns } from './end-run.ts'
import { agentEnvironment, mcpConfig, type Secrets } from './environment.ts'
import { RunLog } from './run-log.ts'
import { confined, type Runner, unconfined } from './runner.ts'
import { checkAgainstListings, type RunServer, resolveServers } from './servers.ts'
import { startRun } from './start-run.ts'
import { summarise } from './summary.ts'
import { type Ending, Supervisor } from './supervisor.ts'

const CONFIG_FILE = 'mcp.json'

export interface RunRequest {
  agentfile: Agentfile
  agentfilePath: string
  secrets: Secrets
  command: string[]
  mounts: string[]
  confined: boolean
  /** Tells the operator something. */
  tell(text: string): void
  /** Shows findings, and says whether the run may go on. */
  passes(findings: Finding[]): boolean
}

interface Run extends RunRequest {
  id: string
  admin: Admin
  folder: string
  servers: RunServer[]
  supervisor: Supervisor
}

/** Runs an agent behind a gate of its own, and gives its exit code. */
export async function runAgent(admin: Admin, request: RunRequest): Promise<number> {
  const { store } = admin
  const id = newId('run')
  const servers = await resolveServers(store, id, request.agentfile, request.secrets)
  if (!request.passes(await checkAgainstListings(store, request.agentfile, servers))) return 1
  const run: Run = { ...request, id, admin, servers, folder: await runFolder(store), supervisor: new Supervisor() }
  let log: RunLog | undefined
  let ending: Ending
  try {
    makePrivateFolder(run.folder)
    const after = await store.records.end()
    log = new RunLog(store, { id, agent: run.agentfile.name, after }, (event) => observe(run, event))
    const runner = chooseRunner(run)
    ending = await runToEnd(run, runner).finally(() => runner.close())
  } finally {
    if (log && !(await log.close())) run.tell(`The log ${log.file} is incomplete; see "sablegw audit --run ${id}".`)
    removeSocketFolder(run.folder)
    run.supervisor.release()
  }
  run.tell(await summarise(store, { id, agent: run.agentfile.name, logFile: log.file }, ending))
  return ending.exitCode
}

function chooseRunner({ admin, supervisor, folder, ...run }: Run): Runner {
  if (!run.confined) return unconfined(folder, run.command)
  const onUncovered = (file: string): void =>
    supervisor.kill({
      reason: 'file_replaced',
      sentence: `${file} was replaced, which would have shown it to the agent.`,
    })
  return confined(folder, { ...run, home: admin.store.home, onUncovered })
}

/** From the record of the run's start to that of its end. The sandbox is being built meanwhile. */
async function runToEnd(run: Run, runner: Runner): Promise<Ending> {
  const { admin, agentfile, secrets, supervisor } = run
  const { openGate } = await import('./open-gate.ts')
  await sweepDeadRuns(admin.store)
  const startedRun = await startRun(admin, run)
  for (const { server, tools } of run.servers) if (tools) await noteDefinitions(admin.store, server, tools)
  for (const note of startedRun.notes) run.tell(note)
  const { gate, close } = await openGate({ ...run, store: admin.store, startedRun })
  const started = Date.now()
  let ending: Ending | undefined
  try {
    await runner.expose(gate)
    writeFileSync(join(run.folder, CONFIG_FILE), mcpConfig(agentfile, gate), { mode: 0o600 })
    const agent = await runner.start(agentEnvironment(agentfile, secrets, gate, join(runner.folder, CONFIG_FILE)))
    ending = await supervisor.watch(agent, agentfile.maxDurationSeconds)
    return ending
  } finally {
    await close()
    const stopped_by = ending ? ending.stop?.reason : 'failed_to_start'
    await endRun(admin.store, startedRun.key, {
      exit_code: ending?.exitCode,
      duration_ms: Date.now() - started,
      stopped_by,
    })
    if (secrets.authHeaders.size > 0) await admin.store.scrub()
  }
}

function observe({ agentfile, tell }: Run, event: AuditEvent): AuditEvent {
  if (event.event === 'gate_triggered') {
    tell(`A call to ${event.tool} waits for approval. In another terminal: sablegw approvals show ${event.approval_id}`)
  }
  return { ...event, key: undefined, agent: agentfile.name }
}
