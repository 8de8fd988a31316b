import { Problem } from '../../problem.ts'
import type { Target } from '../../store/registry/entities.ts'
import { markName, marksOf, valuesOf } from '../../upstream/credentials/of-target.ts'
import type { TargetInput } from './target-fields.ts'

/** Adds what the operator says is or is not a credential. A mark goes when its value does. */
export function withMarks(target: Target, earlier: Target | undefined, input: TargetInput): Target {
  const names = new Set(valuesOf(target).map(({ name }) => markName(name)))
  const kept = Object.entries(earlier ? marksOf(earlier) : {})
  const marks = new Map(kept.filter(([name, mark]) => names.has(name) && input[mark] !== null))
  for (const mark of ['plain', 'secret'] as const) {
    for (const name of input[mark]?.map(markName) ?? []) {
      // What was given is not repeated, since it may be the value itself.
      if (!names.has(name)) {
        const known = names.size > 0 ? `its values are ${[...names].join(', ')}` : 'it has none'
        throw new Problem('invalid_input', `Invalid ${mark}: the server has no value of that name; ${known}.`)
      }
      if (mark === 'secret' && input.plain?.some((other) => markName(other) === name)) {
        throw new Problem('invalid_input', `Invalid secret: "${name}" is also given as plain.`)
      }
      marks.set(name, mark)
    }
  }
  return { ...target, marks: Object.fromEntries(marks) }
}
