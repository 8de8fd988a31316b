import type { VNode } from 'preact'
import { useEffect, useRef } from 'preact/hooks'

const PAUSE_MS = 250

interface Props {
  label: string
  /** What the URL says. */
  value: string | undefined
  /** Called once typing pauses. */
  onSearch(text: string): void
}

export function SearchBox({ label, value = '', onSearch }: Props): VNode {
  const input = useRef<HTMLInputElement>(null)
  const timer = useRef<number>(undefined)
  const search = useRef(onSearch)
  search.current = onSearch

  // Back changes the URL, and the text follows unless someone is typing.
  useEffect(() => {
    if (input.current && timer.current === undefined && input.current.value.trim() !== value)
      input.current.value = value
  }, [value])
  useEffect(() => () => clearTimeout(timer.current), [])

  function onInput(): void {
    clearTimeout(timer.current)
    timer.current = window.setTimeout(() => {
      timer.current = undefined
      search.current(input.current?.value.trim() ?? '')
    }, PAUSE_MS)
  }
  return (
    <input ref={input} type="search" aria-label={label} placeholder={label} autocapitalize="off" onInput={onInput} />
  )
}
