import { diffWordsWithSpace } from 'diff'
import type { ComponentChildren, VNode } from 'preact'

/** Past this, two texts have little in common, and comparing them further would hold up the page. */
const MAX_EDITS = 400

/** A line that was replaced has the words marked that the other lacks. */
function marked(line: string, other: string | undefined): ComponentChildren {
  const parts = other && diffWordsWithSpace(other.slice(1), line.slice(1), { maxEditLength: MAX_EDITS })
  if (!parts) return line
  return [
    line[0],
    ...parts.map(({ value, added, removed }, index) => !removed && (added ? <mark key={index}>{value}</mark> : value)),
  ]
}

const pathOf = (line: string): string => line.slice(1, line.indexOf(': '))

/** Lines of the form `+ path: value` and `- path: value`. */
export function Diff({ lines }: { lines: string[] }): VNode {
  const byPlace = new Map(lines.map((line) => [line[0] + pathOf(line), line]))
  return (
    <pre class="diff">
      {lines.map((line, index) =>
        line[0] === '+' ? (
          <ins key={index}>{marked(line, byPlace.get(`-${pathOf(line)}`))}</ins>
        ) : (
          <del key={index}>{marked(line, byPlace.get(`+${pathOf(line)}`))}</del>
        ),
      )}
    </pre>
  )
}
