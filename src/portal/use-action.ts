import { useRef, useState } from 'preact/hooks'

export interface Action {
  /** Does nothing while an earlier run is under way. */
  run(work: () => Promise<unknown>): Promise<void>
  isBusy: boolean
  error?: Error
}

/** The state of something that a person asked for. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, 'run'>>({ isBusy: false })
  const isRunning = useRef(false)

  async function run(work: () => Promise<unknown>): Promise<void> {
    if (isRunning.current) return
    isRunning.current = true
    setState({ isBusy: true })
    try {
      await work()
      setState({ isBusy: false })
    } catch (error) {
      setState({ isBusy: false, error: error as Error })
    }
    isRunning.current = false
  }
  return { ...state, run }
}
