import { makeSignInLink } from '../../admin/sign-in/links.ts'
import { Gateway } from '../../gateway/gateway.ts'
import { CallCounts } from '../../http/call-counts.ts'
import { hostnameOf } from '../../http/hosts.ts'
import { type ListenOptions, listen } from '../../http/server.ts'
import { sweepDeadRuns } from '../../run/end-run.ts'
import { readInputFile } from '../flags/input-file.ts'
import { type Command, command, UsageError, type Values } from '../frame/command.ts'
import { limitHeapGrowth } from './heap.ts'
import { ServeLog } from './log.ts'

const args = {
  config: { type: 'string', valueHint: 'FILE', description: 'Apply this config file first' },
  host: { type: 'string', valueHint: 'ADDRESS', description: 'The address to listen on (default 127.0.0.1)' },
  port: { type: 'string', valueHint: 'PORT', description: 'The port to listen on (default 8787)' },
  'public-url': {
    type: 'string',
    valueHint: 'URL',
    description: 'The address that clients use, behind a reverse proxy',
  },
  'allow-host': {
    type: 'string',
    valueHint: 'NAME',
    multiple: true,
    description: 'Another name that this gateway answers to',
  },
  'allow-origin': {
    type: 'string',
    valueHint: 'URL',
    multiple: true,
    description: 'A web page that may be an MCP client',
  },
  'tls-cert': { type: 'string', valueHint: 'FILE', description: 'Serve https with this PEM certificate chain' },
  'tls-key': { type: 'string', valueHint: 'FILE', description: "The certificate's PEM key" },
} as const

export const serve: Command = command({
  args,
  async run({ args: flags, admin, json }) {
    const options = listenOptions(flags)
    const isWatched = process.stderr.isTTY && !json
    const log = new ServeLog(!isWatched)
    const { store } = await admin((text) => log.say('info', text))
    if (flags.config) {
      const { applyAtStart } = await import('../config/config.ts')
      await applyAtStart(await admin(), flags.config, (level, text) => log.say(level, text))
    }
    await store.startServing('serve', (error) => log.fault(error))
    const counts = new CallCounts()
    const gateway = new Gateway(store, {
      onOutcome(report) {
        counts.add(report)
        log.outcome(report)
      },
      onFault: (error) => log.fault(error),
    })
    const stopped = stopSignal()
    const listening = await listen(gateway, counts, options)
    const publicUrl = options.publicUrl ?? listening.url.replace(/\/\/(0\.0\.0\.0|\[::\]):/, '//127.0.0.1:')
    // A store that is full or locked now may recover, so it does not stop the start.
    if ((await store.settings.get('public_url')) !== publicUrl) {
      await store.change(({ store }) => store.settings.set('public_url', publicUrl)).catch((error) => log.fault(error))
    }
    log.say('info', `sablegw is listening on ${listening.url}`)
    // The link is a credential, so it goes to a person and never to a log.
    if (isWatched) {
      await makeSignInLink(await admin()).then(
        ({ url }) => log.say('info', `Open the portal with this one-time link: ${url}`),
        (error) => log.fault(error),
      )
    }
    if (await store.settings.get('paused'))
      log.say('warn', 'The gateway is paused; "sablegw resume" lets calls through.')
    limitHeapGrowth()
    await sweepDeadRuns(store).catch((error) => log.fault(error))

    await stopped
    const stop = (): Promise<void> => listening.close(gateway.close())
    const stopping = store.home.databaseUrl ? listening.handOver().then(stop) : stop()
    log.say('info', 'Stopping once the calls in flight have finished. A second signal cuts them short.')
    void stopSignal().then(() => gateway.close(0))
    await stopping
    log.flush()
  },
})

function stopSignal(): Promise<unknown> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve)
  })
}

function listenOptions(flags: Values<typeof args>): ListenOptions {
  const { host = '127.0.0.1', port = '8787', 'tls-cert': cert, 'tls-key': key } = flags
  const allowedHosts = flags['allow-host']?.flatMap((names) => names.split(',')) ?? []
  if (!host) throw new UsageError('--host needs an address')
  if (!/^\d+$/.test(port) || Number(port) > 65_535) throw new UsageError('--port must be a number from 0 to 65535')
  if (allowedHosts.some((name) => name.includes('*') || !hostnameOf(name)))
    throw new UsageError('--allow-host takes a host name, such as gateway.lan')
  if ((cert === undefined) !== (key === undefined)) throw new UsageError('--tls-cert and --tls-key go together')
  return {
    host: host.replace(/^\[(.*)\]$/, '$1'),
    port: Number(port),
    publicUrl: flags['public-url'] === undefined ? undefined : readPublicUrl(flags['public-url']),
    allowedHosts,
    allowedOrigins: flags['allow-origin']?.flatMap((origins) => origins.split(',')).map(readOrigin),
    tls: cert !== undefined && key !== undefined ? { cert: readInputFile(cert), key: readInputFile(key) } : undefined,
  }
}

function readOrigin(text: string): string {
  // Browser extensions and desktop shells have schemes of their own, for which URL gives no origin.
  const [, scheme, host] = /^([a-z][a-z\d+.-]*):\/\/([^\s/?#@*]+)\/?$/i.exec(text) ?? []
  if (!host || !URL.canParse(text))
    throw new UsageError('--allow-origin takes an origin, such as http://localhost:6274')
  return /^https?$/i.test(scheme as string) ? new URL(text).origin : `${scheme}://${host}`
}

function readPublicUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== url.origin + url.pathname) {
    throw new UsageError('--public-url must be a plain http or https URL, such as https://gateway.example.org')
  }
  return url.href.replace(/\/+$/, '')
}
