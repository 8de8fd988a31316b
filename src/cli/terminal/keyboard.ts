import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'

const QUIET_MS = 700
const CTRL_C = 3

/** Reads answers to questions, and throws away whatever is typed while no question is on the screen. */
export class Keyboard {
  readonly #input = process.stdin
  readonly #quit = new AbortController()
  /** Aborts on Ctrl-C, or at the end of the input. */
  readonly quit: AbortSignal = this.#quit.signal
  #lastKeyAt = 0

  constructor() {
    this.#input.on('end', () => this.#quit.abort())
    this.#input.on('data', (keys: Buffer) => {
      this.#lastKeyAt = performance.now()
      if (keys.includes(CTRL_C)) this.#quit.abort()
    })
    this.#drain()
  }

  /** Resolves once a moment has passed with no key, so that a late or repeating one answers nothing. */
  async quiet(): Promise<void> {
    do await sleep(QUIET_MS, undefined, { signal: this.quit })
    while (performance.now() - this.#lastKeyAt < QUIET_MS)
  }

  async ask(question: string): Promise<string> {
    this.quit.throwIfAborted()
    const lines = createInterface({ input: this.#input, output: process.stderr, terminal: this.#input.isTTY === true })
    const answer = await new Promise<string | undefined>((resolve) => {
      lines.question(question, resolve)
      lines.on('close', () => resolve(undefined))
    })
    lines.close()
    this.#drain()
    if (answer === undefined) this.#quit.abort()
    this.quit.throwIfAborted()
    return answer as string
  }

  close(): void {
    if (this.#input.isTTY) this.#input.setRawMode(false)
    this.#input.destroy()
  }

  /** Without raw mode the terminal would keep half a line for the next question. */
  #drain(): void {
    if (this.#input.isTTY) this.#input.setRawMode(true)
    this.#input.resume()
  }
}
