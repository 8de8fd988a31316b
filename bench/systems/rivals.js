import { writeFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { freePort } from '../../test/support/free-port.js'
import { openSession } from '../client.js'
import { GATEWAY_CORE, launchServer, scratchPath } from '../processes.js'

export const PEERS_FOLDER = fileURLToPath(new URL('../peers/', import.meta.url))
export const PEERS = ['civic', 'mcp-proxy']
export const FLOOR = 'nginx'

/** Starts a peer or nginx in front of `upstream`. Peers answer in JSON, their faster way, unless they must `relay`. */
export async function startRival(name, { peerNode, cores = GATEWAY_CORE }, upstream, { relay = false } = {}) {
  const port = await freePort()
  const setup = JSON.stringify({ port, relay, url: upstream.url, command: upstream.command })
  const command = name === FLOOR ? nginx(port, upstream) : [peerNode, `${PEERS_FOLDER}${name}.js`, setup]
  const server = await launchServer([...cores, ...command], port)
  const url = `${server.origin}/mcp`
  return {
    server,
    target: async () => ({ url, headers: await openSession(url), filters: name === 'civic' }),
    finish: () => server.stop(),
  }
}

function nginx(port, upstream) {
  const file = scratchPath('nginx.conf')
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${file}.d;`)
  writeFileSync(
    file,
    `daemon off; master_process off; pid ${file}.pid;
    events {}
    http {
      access_log off; keepalive_requests 10000000; ${temporary.join(' ')}
      client_max_body_size 16m; client_body_buffer_size 2m; proxy_buffering off;
      proxy_buffer_size 256k; proxy_buffers 4 256k;
      upstream mock { server ${new URL(upstream.url).host}; keepalive 64; keepalive_requests 10000000; }
      server {
        listen 127.0.0.1:${port};
        location / { proxy_pass http://mock; proxy_http_version 1.1; proxy_set_header Connection ""; }
      }
    }`,
  )
  return ['nginx', '-e', 'stderr', '-c', file]
}
