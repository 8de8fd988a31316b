import { isAlias, isMap, isNode, isScalar, isSeq, type Node } from 'yaml'
import { nearestName } from '../../nearest-name.ts'
import { parseUsd } from '../../policy/money.ts'
import type { Finding } from './agentfile.ts'

export interface Source {
  findings: Finding[]
  lineAt(offset: number): number
  resolve(alias: Node): Node | undefined
}

/** The longest wait that a timer can hold. */
const MAX_SECONDS = 2_000_000

/** One place in the file. A reading that fails is reported with its line and gives nothing, so that reading goes on. */
export class Field {
  readonly path: string
  readonly line: number
  readonly #source: Source
  readonly #node: unknown

  constructor(source: Source, path: string, line: number, node: unknown) {
    this.#source = source
    this.path = path
    this.line = line
    this.#node = isAlias(node) ? source.resolve(node) : node
  }

  get isEmpty(): boolean {
    return !this.#node || (isScalar(this.#node) && this.#node.value === null)
  }

  fail(problem: string): undefined {
    this.#report('error', problem)
  }

  warn(problem: string): void {
    this.#report('warning', problem)
  }

  notEnforced(): void {
    this.warn('is accepted but not enforced')
  }

  /** Any key that is not listed is an error. */
  fields<const Key extends string>(known: readonly Key[]): Partial<Record<Key, Field>> {
    const fields: Partial<Record<Key, Field>> = {}
    if (!isMap(this.#node)) {
      if (!this.isEmpty) this.fail(`must be a mapping, with keys such as "${known[0]}"`)
      return fields
    }
    for (const { key, value } of this.#node.items) {
      const name = (isScalar(key) ? String(key.value) : '?') as Key
      // A line that lost its key may have left a URL in its place.
      const shown = /^[^/@]{0,64}$/.test(name) ? name : '…'
      const field = this.#child(this.path ? `${this.path}.${shown}` : shown, key, value)
      if (fields[name] instanceof Field) field.fail('is given twice')
      else if (known.includes(name)) fields[name] = field
      else {
        const meant = nearestName(name, known)
        field.fail(`is an unknown key; ${meant ? `did you mean "${meant}"?` : `the keys here are ${known.join(', ')}`}`)
      }
    }
    return fields
  }

  items(most = 1000): Field[] {
    if (!isSeq(this.#node)) {
      if (!this.isEmpty) this.fail('must be a list, such as [a, b]')
      return []
    }
    if (this.#node.items.length > most) this.fail(`may have at most ${most} entries`)
    return this.#node.items.slice(0, most).map((item, index) => this.#child(`${this.path}[${index}]`, item, item))
  }

  /** A number or boolean counts as the text that was written: `1.10` stays "1.10". */
  text(): string | undefined {
    if (this.isEmpty) return this.fail('has no value')
    if (!isScalar(this.#node)) return this.fail('must be a single value, not a list or mapping')
    return this.#node.source
  }

  matching(pattern: RegExp, demand: string): string | undefined {
    const text = this.text()
    return text === undefined || pattern.test(text) ? text : this.fail(demand)
  }

  oneOf<const Choice extends string>(...choices: Choice[]): Choice | undefined {
    const text = this.text() as Choice | undefined
    return text === undefined || choices.includes(text) ? text : this.fail(`must be ${choices.join(' or ')}`)
  }

  variableName(): string | undefined {
    return this.matching(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable, not its value')
  }

  boolean(): boolean | undefined {
    const text = this.matching(/^(true|false)$/i, 'must be true or false')
    return text === undefined ? undefined : text.toLowerCase() === 'true'
  }

  /** Zero means the same as leaving the field out. */
  seconds(): number | undefined {
    const seconds = Number(this.matching(/^\d+$/, 'must be a whole number of seconds, and not negative') ?? 0)
    return seconds > MAX_SECONDS ? this.fail(`may be at most ${MAX_SECONDS}`) : seconds || undefined
  }

  microUsd(): number | undefined {
    const text = this.text()
    if (text === undefined) return undefined
    return parseUsd(text) ?? this.fail('must be an amount of dollars such as "0.25", with at most six decimals')
  }

  #child(path: string, at: unknown, node: unknown): Field {
    const line = isNode(at) && at.range ? this.#source.lineAt(at.range[0]) : this.line
    return new Field(this.#source, path, line, node)
  }

  #report(severity: Finding['severity'], problem: string): void {
    const message = `${this.path || 'The file'} ${problem}${problem.endsWith('?') ? '' : '.'}`
    this.#source.findings.push({ severity, line: this.line, message })
  }
}
