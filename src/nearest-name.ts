const squeezed = (key: string): string => key.toLowerCase().replace(/[-_ ]/g, '')

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index)
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1]
    for (let j = 0; j < b.length; j++) {
      const replaced = (row[j] as number) + Number(a[i] !== b[j])
      next.push(Math.min(replaced, (row[j + 1] as number) + 1, (next[j] as number) + 1))
    }
    row = next
  }
  return row[b.length] as number
}

/** The known name that a mistyped one most likely stands for. */
export function nearestName(typed: string, known: readonly string[]): string | undefined {
  const wanted = squeezed(typed.slice(0, 64))
  const near = known
    .map((key) => ({ key, distance: editDistance(wanted, squeezed(key)) }))
    .filter(({ key, distance }) => distance <= Math.max(key.length > 3 ? 2 : 1, key.length / 3))
    .sort((a, b) => a.distance - b.distance)
  const overlaps = (key: string): boolean => wanted.includes(squeezed(key)) || squeezed(key).includes(wanted)
  return near[0]?.key ?? known.find((key) => Math.min(key.length, wanted.length) > 2 && overlaps(key))
}

/** The known names that are least unlike a typed one, however unlike that is. */
export function nearestNames(typed: string, known: string[], count: number): string[] {
  const wanted = squeezed(typed.slice(0, 64))
  const ranked = known.map((name) => ({ name, distance: editDistance(wanted, squeezed(name.slice(0, 64))) }))
  return ranked
    .sort((a, b) => a.distance - b.distance)
    .slice(0, count)
    .map(({ name }) => name)
}
