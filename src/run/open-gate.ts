import type { ApprovalOptions } from '../gateway/approvals/queue.ts'
import { Gateway } from '../gateway/gateway.ts'
import { loadAgent } from '../gateway/keys/agent.ts'
import { serveMcp } from '../gateway/serve-mcp.ts'
import type { Store } from '../store/store.ts'
import { classifyAddress } from '../upstream/address/classify.ts'
import { systemNetwork } from '../upstream/address/network.ts'
import type { Agentfile } from './agentfile/agentfile.ts'
import type { Secrets } from './environment.ts'
import { Gate } from './gate.ts'
import { serverEndpoints } from './servers.ts'
import type { StartedRun } from './start-run.ts'
import type { Supervisor } from './supervisor.ts'

/** Time for the refusal to reach the agent before the signal does. */
const ANSWER_FIRST_MS = 200

interface GatedRun {
  store: Store
  agentfile: Agentfile
  secrets: Secrets
  startedRun: StartedRun
  supervisor: Supervisor
  tell(text: string): void
}

/** Joins a gate to a gateway of the run's own: the same call path as `serve`. */
export async function openGate(run: GatedRun): Promise<{ gate: Gate; close(): Promise<void> }> {
  const { store, agentfile, supervisor } = run
  const { routes, secret, key } = run.startedRun
  const agent = await loadAgent(store, key)
  const onFault = (error: unknown): void => run.tell(`The gate failed: ${(error as Error).message}`)
  await store.startServing('run', onFault)
  const gateway = new Gateway(store, { approvals: { agentfile: approvalOptions(run) }, onFault })
  const gate = new Gate({
    isOpen: () => !supervisor.isStopping,
    // An id that the file does not declare is never passed on, since it might be a registered server's name.
    serveMcp: (request, response, id) =>
      serveMcp(gateway, request, response, routes.get(id) ?? { secret, serverRef: '?' }),
    egress: {
      allowedHosts: agentfile.allowedHosts,
      servers: serverEndpoints(store),
      network: { ...systemNetwork, classify: classifyAddress },
      onBlocked: (attempt) =>
        gateway.recordRefusal(agent, { event: 'network_blocked', code: 'policy_denied', ...attempt }),
    },
  })
  async function close(): Promise<void> {
    gate.close()
    // Nobody is left to take an answer.
    await gateway.close(0)
  }
  return { gate, close }
}

function approvalOptions({ agentfile: { gates }, secrets, supervisor }: GatedRun): ApprovalOptions['agentfile'] {
  const shared = { decideSeconds: gates.timeoutSeconds, webhookUrls: secrets.webhookUrls }
  if (gates.onTimeout === 'proceed') return { ...shared, onTimeout: 'proceed' }
  return {
    ...shared,
    afterTimeout({ tool }) {
      const sentence = `Nobody decided on a call to ${tool} within ${gates.timeoutSeconds} s.`
      supervisor.stop({ reason: 'approval_timeout', sentence }, ANSWER_FIRST_MS)
    },
  }
}
