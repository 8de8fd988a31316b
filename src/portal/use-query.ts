import { useEffect, useRef, useState } from 'preact/hooks'
import { type ApiFailure, apiEvents, request } from './api.ts'

export interface Query<Data> {
  /** The last good answer, which stays while a later attempt fails. */
  data?: Data
  error?: ApiFailure
}

/** An answer that took long is asked for less often, so that an open page takes little of the gateway's time. */
const REST_PER_WORK = 10
const MAX_REST_MS = 30_000

/** Reads a path, again after every change, and every `everyMs` while the page is visible. False reads nothing. */
export function useQuery<Data>(path: string | false, everyMs?: number): Query<Data> {
  const [state, setState] = useState<Query<Data> & { path?: string }>({})

  useEffect(() => {
    if (!path) return
    let attempt = new AbortController()
    let timer: number | undefined

    function stop(): void {
      attempt.abort()
      clearTimeout(timer)
    }

    const load = async (): Promise<void> => {
      stop()
      attempt = new AbortController()
      const { signal } = attempt
      const started = performance.now()
      try {
        const data: Data = await (await request('GET', path, undefined, { signal })).json()
        if (!signal.aborted) setState({ path, data })
      } catch (error) {
        if (signal.aborted) return
        setState((last) => ({ path, data: last.path === path ? last.data : undefined, error: error as ApiFailure }))
      }
      const rest = Math.min(MAX_REST_MS, REST_PER_WORK * (performance.now() - started))
      if (everyMs && !signal.aborted) timer = window.setTimeout(poll, Math.max(everyMs, rest))
    }

    function poll(): void {
      if (everyMs && !document.hidden) void load()
    }

    void load()
    apiEvents.addEventListener('change', load)
    document.addEventListener('visibilitychange', poll)
    return () => {
      stop()
      apiEvents.removeEventListener('change', load)
      document.removeEventListener('visibilitychange', poll)
    }
  }, [path, everyMs])

  return state.path === path ? state : {}
}

/** Keeps the first answer. A form's choices come from here, so that none goes from under the person who picked it. */
export function useFirst<Data>(query: Query<Data>): Query<Data> {
  const first = useRef<Data>(undefined)
  first.current ??= query.data
  return first.current === undefined ? query : { data: first.current }
}

export function useList<Item>(path: string | false, everyMs?: number): Query<Item[]> {
  const { data, error } = useQuery<{ data: Item[] }>(path, everyMs)
  return { data: data?.data, error }
}
