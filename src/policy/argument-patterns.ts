import { RE2JS } from 're2js'
import { invalidSchema } from './argument-schema-reader.ts'

/** Characters times pattern instructions, for one call: RE2's time is linear in both. */
const MAX_STEPS = 20_000_000

export class PatternBudgetSpent extends Error {}

/** Compiles one schema's patterns with RE2, and makes them share a budget. */
export class PatternEngine {
  #steps = 0

  renewBudget(): void {
    this.#steps = 0
  }

  compile(pattern: string): { test(text: string): boolean; toString(): string } {
    const program = compileLinear(pattern)
    const size = program.programSize()
    return {
      test: (text) => {
        this.#steps += (text.length + 1) * size
        if (this.#steps > MAX_STEPS) throw new PatternBudgetSpent()
        return program.test(text)
      },
      // ajv takes two patterns for one if they print alike.
      toString: () => pattern,
    }
  }
}

function compileLinear(pattern: string): RE2JS {
  try {
    return RE2JS.compile(RE2JS.translateRegExp(pattern))
  } catch (error) {
    const cause = (error as Error).message
    throw invalidSchema(
      `the pattern ${JSON.stringify(pattern)} is not RE2, which has no lookaround or backreferences (${cause})`,
    )
  }
}
