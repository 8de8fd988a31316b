import { useEffect, useRef, useState } from 'preact/hooks'

/** How long the second half of a double click or tap may take to arrive. */
const REST_MS = 700

export interface Action {
  /** `done` lasts a moment, and then gives way to `idle`. */
  state: 'idle' | 'pending' | 'done' | 'failed'
  error?: Error
  /** Does nothing while the last run is pending or just done. */
  run(work: () => Promise<unknown>): Promise<void>
}

/** The state of something that a person asked for. A failure is forgotten when `subject` changes. */
export function useAction(subject?: unknown): Action {
  const [progress, setProgress] = useState<Omit<Action, 'run'>>({ state: 'idle' })
  const isTaken = useRef(false)

  useEffect(() => setProgress((last) => (last.state === 'failed' ? { state: 'idle' } : last)), [subject])

  function release(last: Omit<Action, 'run'>): void {
    isTaken.current = false
    setProgress(last)
  }

  async function run(work: () => Promise<unknown>): Promise<void> {
    if (isTaken.current) return
    isTaken.current = true
    setProgress({ state: 'pending' })
    try {
      await work()
      setProgress({ state: 'done' })
      setTimeout(release, REST_MS, { state: 'idle' })
    } catch (error) {
      release({ state: 'failed', error: error as Error })
    }
  }
  return { ...progress, run }
}

/** False for a moment after `meaning` appears or changes: a press that lands then was aimed at something else. */
export function useSteady(meaning: string | number | boolean | undefined): boolean {
  const [steadyFor, setSteadyFor] = useState<typeof meaning>()
  useEffect(() => {
    const timer = setTimeout(() => setSteadyFor(meaning), REST_MS)
    return () => clearTimeout(timer)
  }, [meaning])
  return meaning === undefined || steadyFor === meaning
}

/** Counts the times that this window came to the front, which another site can make it do between two clicks. */
export function useTimesFocused(): number {
  const [times, setTimes] = useState(0)
  useEffect(() => {
    const count = (): void => setTimes((last) => last + 1)
    addEventListener('focus', count)
    return () => removeEventListener('focus', count)
  }, [])
  return times
}
