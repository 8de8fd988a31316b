import type { VerifierCrypto } from '../crypto.ts'
import { Fault } from './fault.ts'
import { nameOf, type Signed, signedBytes } from './record.ts'

/** Signatures that wait to be checked. A browser checks them asynchronously, and far faster several at a time. */
export class Signatures {
  readonly signers = new Set<string>()
  private readonly crypto: VerifierCrypto
  private readonly waiting: Signed[][] = []
  private altered: Signed | undefined

  constructor(crypto: VerifierCrypto) {
    this.crypto = crypto
  }

  /** Each record of a run is hashed into the next, so the last signature vouches for the content of all. */
  add(run: Signed[]): void {
    this.waiting.push(run)
  }

  /** Throws for the first record that was altered, now and on every later call. */
  async check(): Promise<void> {
    const runs = this.waiting.splice(0)
    const valid = await Promise.all(runs.map((run) => this.isValid(run.at(-1) as Signed)))
    for (const [index, run] of runs.entries()) {
      if (valid[index]) this.signers.add((run.at(-1) as Signed).signer)
      else this.altered ??= await this.firstBad(run)
    }
    if (this.altered) throw new Fault(`${nameOf(this.altered)} was altered: its signature does not match.`)
  }

  private async firstBad(run: Signed[]): Promise<Signed> {
    let [low, high] = [0, run.length - 1]
    while (low < high) {
      const middle = (low + high) >> 1
      if (await this.isValid(run[middle] as Signed)) low = middle + 1
      else high = middle
    }
    return run[low] as Signed
  }

  private isValid(record: Signed): boolean | Promise<boolean> {
    return this.crypto.verify(signedBytes(record).slice(), record.signature.string() as string, record.signer)
  }
}
