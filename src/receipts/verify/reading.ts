import type { JsonNode } from '../../wire/json.ts'
import type { VerifierCrypto } from '../crypto.ts'
import { receiptHolder } from '../fingerprint.ts'
import { ArgumentMatcher } from './arguments.ts'
import { ExportChecker } from './export.ts'
import { Fault } from './fault.ts'
import { readValues } from './input.ts'
import { asSigned, checkAnswer, checkRules, nameOf, type Signed } from './record.ts'
import { Signatures } from './signatures.ts'

/** What the headers of one export have in common. */
const exportOf = ({ node }: Signed): string =>
  JSON.stringify(['created_at', 'chains'].map((name) => node.get(name)?.value()))

/** One reading of the input. It sorts each value into a header, a record or a wrapper, and keeps the tallies. */
export class Reading {
  readonly signatures: Signatures
  readonly chains: ExportChecker[] = []
  /** The nodes that the first header lists, and whose own header has not come. */
  chainsLeftOut = new Set<string | undefined>()
  count = 0
  answersChecked = 0
  answersUncovered = 0
  matcher: ArgumentMatcher | undefined
  private chain: ExportChecker | undefined
  private readonly crypto: VerifierCrypto
  private readonly checkAllUpTo: number

  constructor(crypto: VerifierCrypto, checkAllUpTo: number) {
    this.crypto = crypto
    this.checkAllUpTo = checkAllUpTo
    this.signatures = new Signatures(crypto)
  }

  /** Returns the first fault, if there is one. */
  async run(chunks: AsyncIterable<Uint8Array>, args: Uint8Array | undefined): Promise<string | undefined> {
    try {
      // A signature that still waits lies earlier in the file than any other fault.
      await this.read(chunks, args).finally(() => this.signatures.check())
      return this.count === 0 && !this.chain ? 'The input holds no receipt.' : undefined
    } catch (error) {
      if (error instanceof Fault) return error.message
      throw error
    }
  }

  private async read(chunks: AsyncIterable<Uint8Array>, args: Uint8Array | undefined): Promise<void> {
    if (args) this.matcher = new ArgumentMatcher(this.crypto, args)
    const checkSignatures = (): Promise<void> => this.signatures.check()
    await readValues(chunks, (node, line) => this.value(node, line), checkSignatures).catch((error: unknown) => {
      // A fault that was still undecided lies earlier in the file.
      this.chain?.checkSpared()
      this.chain?.checkGap()
      throw error
    })
    this.chain?.finish()
  }

  private value(node: JsonNode, line: number): void {
    const record = asSigned(node, line)
    if (record?.kind === 'export') this.header(record)
    else if (record) this.record(record)
    else if (this.chain) throw new Fault(`The value on line ${line} is not a signed record.`)
    else this.wrapper(node, line)
  }

  private header(header: Signed): void {
    const first = this.chains[0]?.header
    if (first ? !first.node.get('chains') : this.count > 0) {
      throw new Fault(`${nameOf(header)} is out of order: it must come first.`)
    }
    this.chain?.finish()
    this.signatures.add([header])
    if (!first)
      this.chainsLeftOut = new Set(
        header.node
          .get('chains')
          ?.items()
          .map((node) => node.string()),
      )
    const isExpected = this.chainsLeftOut.delete(header.node.get('node_id')?.string())
    if (first && !(isExpected && exportOf(header) === exportOf(first))) {
      throw new Fault(`${nameOf(header)} is repeated, or is from another export.`)
    }
    this.chain = new ExportChecker(this.crypto, header, this.checkAllUpTo, this.signatures)
    this.chains.push(this.chain)
  }

  private record(record: Signed): void {
    if (this.chain) this.chain.add(record)
    else this.signatures.add([record])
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
    else if (node.get('sable_receipt')) this.receipt(node.get('sable_receipt'), line)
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
}
