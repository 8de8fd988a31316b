import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { createInterface } from 'node:readline'
import { type Browser, LOGIN_MINUTES } from '../../admin/servers/login.ts'
import { MINUTE_MS } from '../../policy/periods.ts'
import { Problem } from '../../problem.ts'
import { note } from '../terminal/output.ts'

/** Hears the redirect on loopback, or as an address pasted from a browser on another machine. */
export class TerminalBrowser implements Browser {
  readonly #listener = createServer()
  readonly #chosenUrl: string | undefined

  constructor(chosenUrl: string | undefined) {
    this.#chosenUrl = chosenUrl
  }

  async listen(knownUrl: string | undefined): Promise<string> {
    const redirectUrl = this.#chosenUrl ?? knownUrl
    const { hostname, port } = new URL(redirectUrl ?? 'http://127.0.0.1:0')
    this.#listener.listen(Number(port || 80), hostname === '[::1]' ? '::1' : '127.0.0.1')
    await once(this.#listener, 'listening').catch(({ code }: NodeJS.ErrnoException) => {
      throw new Problem(
        'unavailable',
        `Cannot listen for the redirect on port ${port || 80} (${code}); free it or pass --redirect-url.`,
      )
    })
    return redirectUrl ?? `http://127.0.0.1:${(this.#listener.address() as AddressInfo).port}/callback`
  }

  visit(url: URL, state: string): Promise<URLSearchParams> {
    note(`Open this address in a browser:\n\n  ${url.href}\n`)
    note('If that browser is on another machine, its last page will not load. Paste the address of that page here.')
    // A terminal's own line editing would cut a long address short.
    const pasted = createInterface({
      input: process.stdin,
      output: process.stderr,
      terminal: process.stdin.isTTY === true,
    })
    let timer: NodeJS.Timeout
    return new Promise<URLSearchParams>((resolve, reject) => {
      const accept = (address: string): boolean => {
        const query = new URLSearchParams(/\?([^#\s'"]*)/.exec(address)?.[1])
        if (query.get('state') === state) resolve(query)
        return query.get('state') === state
      }
      this.#listener.on('request', (request, response) => {
        const isOurs = accept(request.url ?? '')
        response.writeHead(isOurs ? 200 : 400, { 'content-type': 'text/plain', connection: 'close' })
        response.end(
          isOurs
            ? 'You can close this page and go back to the terminal.'
            : 'This is not the login that sablegw is waiting for.',
        )
      })
      pasted.on('line', (line) => {
        if (line.trim() && !accept(line))
          note('That address is not from this login. Paste the whole of it, with its "state".')
      })
      pasted.on('SIGINT', () => reject(new Problem('unavailable', 'Cancelled; nothing was changed.')))
      const late = new Problem('unavailable', `The login was not finished within ${LOGIN_MINUTES} minutes.`)
      timer = setTimeout(reject, LOGIN_MINUTES * MINUTE_MS, late)
    }).finally(() => {
      clearTimeout(timer)
      pasted.close()
      process.stdin.destroy()
    })
  }

  close(): void {
    this.#listener.close()
    this.#listener.closeAllConnections()
  }
}
