import type { JsonNode } from '../../wire/json.ts'
import type { ReceiptCrypto } from '../crypto.ts'
import { receiptHolder } from '../fingerprint.ts'
import { ArgumentMatcher } from './arguments.ts'
import { ExportChecker } from './export.ts'
import { Fault } from './fault.ts'
import { readValues } from './input.ts'
import { asSigned, checkAnswer, checkRules, hasValidSignature, nameOf, type Signed } from './record.ts'

/** One reading of the input. It sorts each value into a header, a record or a wrapper, and keeps the tallies. */
export class Pass {
  readonly signers = new Set<string>()
  count = 0
  signaturesChecked = 0
  answersChecked = 0
  answersUncovered = 0
  export: ExportChecker | undefined
  matcher: ArgumentMatcher | undefined
  private readonly crypto: ReceiptCrypto
  private readonly checkAllUpTo: number

  constructor(crypto: ReceiptCrypto, checkAllUpTo: number) {
    this.crypto = crypto
    this.checkAllUpTo = checkAllUpTo
  }

  /** Returns the first fault, if there is one. */
  async run(chunks: AsyncIterable<Uint8Array>, args: Uint8Array | undefined): Promise<string | undefined> {
    try {
      if (args) this.matcher = new ArgumentMatcher(this.crypto, args)
      await readValues(chunks, (node, line) => this.value(node, line)).catch((error: unknown) => {
        // A fault that was still undecided lies earlier in the file.
        this.export?.checkSpared()
        this.export?.checkGap()
        throw error
      })
      this.export?.finish()
      return this.count === 0 && !this.export ? 'The input holds no receipt.' : undefined
    } catch (error) {
      if (error instanceof Fault) return error.message
      throw error
    }
  }

  private value(node: JsonNode, line: number): void {
    const record = asSigned(node, line)
    if (record) this.record(record)
    else if (this.export) throw new Fault(`The value on line ${line} is not a signed record.`)
    else this.wrapper(node, line)
  }

  private record(record: Signed): void {
    if (record.kind === 'export') {
      if (this.count > 0 || this.export) throw new Fault(`${nameOf(record)} is out of order: it must come first.`)
      this.export = new ExportChecker(this.crypto, record, this.checkAllUpTo, (signed) => this.authenticate(signed))
      return
    }
    if (this.export) this.export.add(record)
    else this.authenticate(record)
    this.count++
    this.matcher?.add(record)
  }

  private wrapper(node: JsonNode, line: number): void {
    const result = node.get('result')
    const error = node.get('error')
    const shown = node.get('receipt')
    const list = node.get('data')
    if (result && error) throw new Fault(`The response on line ${line} has both a result and an error.`)
    if (result) this.answer(result, 'result', line)
    else if (error) this.answer(error, 'error', line)
    else if (node.get('_meta')) this.answer(node, 'result', line)
    else if (shown) checkRules(this.crypto, this.receipt(shown, line), node.get('rules'))
    else if (list?.type === 'array') this.list(node, list, line)
    // Progress and the server's own requests come before the answer in a saved stream.
    else if (!node.get('jsonrpc') || !node.get('method')) this.receipt(undefined, line)
  }

  private list(wrapper: JsonNode, list: JsonNode, firstLine: number): void {
    let line = firstLine
    let at = wrapper.start
    for (const item of list.items()) {
      for (; at < item.start; at++) if (item.source[at] === 0x0a) line++
      this.receipt(item, line)
    }
  }

  private answer(answer: JsonNode, member: 'result' | 'error', line: number): void {
    const receipt = this.receipt(receiptHolder(answer, member)?.get('sable_receipt'), line)
    if (checkAnswer(this.crypto, receipt, answer, member)) this.answersChecked++
    else this.answersUncovered++
  }

  private receipt(node: JsonNode | undefined, line: number): Signed {
    const record = node && asSigned(node, line)
    if (!record || record.kind === 'export') throw new Fault(`The value on line ${line} holds no signed receipt.`)
    this.record(record)
    return record
  }

  private authenticate(record: Signed): void {
    if (!hasValidSignature(this.crypto, record)) {
      throw new Fault(`${nameOf(record)} was altered: its signature does not match.`)
    }
    this.signers.add(record.signer)
    if (record.kind !== 'export') this.signaturesChecked++
  }
}
