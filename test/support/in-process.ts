import { Gateway, type GatewayOptions } from '../../src/gateway/gateway.ts'
import { CallCounts } from '../../src/http/call-counts.ts'
import { listen } from '../../src/http/server.ts'
import { openHome } from './home.ts'

/** A gateway in this process, on a free port. Stopping it cuts calls in flight short. */
export async function serveInProcess(folder: string, options: GatewayOptions = {}) {
  const store = await openHome(folder)
  await store.startServing('serve', options.onFault)
  const gateway = new Gateway(store, options)
  const where = { host: '127.0.0.1', port: 0, publicUrl: undefined, allowedHosts: [], tls: undefined }
  const listening = await listen(gateway, new CallCounts(), where)
  await store.change(({ store }) => store.settings.set('public_url', listening.url))
  async function stop() {
    await gateway.close(0)
    void listening.close(Promise.resolve())
    await store.close()
  }
  return { store, gateway, origin: listening.url, stop }
}
