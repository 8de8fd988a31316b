import { newServer } from '../../admin/servers/defaults.ts'
import { Gateway } from '../../gateway/gateway.ts'
import { CallCounts } from '../../http/call-counts.ts'
import { listen } from '../../http/server.ts'
import { Problem } from '../../problem.ts'
import type { Store } from '../../store/store.ts'
import { probeServer } from '../../upstream/client/probe.ts'

/** Starts a gateway on a free loopback port, and lists a server's tools there as a client would. Gives what failed. */
export async function checkThroughGateway(store: Store, secret: string, serverId: string): Promise<string | undefined> {
  const gateway = new Gateway(store)
  const where = { host: '127.0.0.1', port: 0, publicUrl: undefined, allowedHosts: [], tls: undefined }
  const listening = await listen(gateway, new CallCounts(), where)
  const url = `${listening.url}/v1/mcp/servers/${serverId}`
  try {
    await probeServer(
      store,
      { ...newServer('sablegw'), allow_private: true },
      { transport: 'http', url, headers: { authorization: `Bearer ${secret}` } },
    )
    return undefined
  } catch (error) {
    if (error instanceof Problem) return error.message
    throw error
  } finally {
    await listening.close(gateway.close(0))
  }
}
