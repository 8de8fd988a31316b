import type { VNode } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import { printableLines } from '../../wire/printable.ts'
import { Icon } from './icon.tsx'

export function Copyable({ label, text }: { label: string; text: string }): VNode {
  const block = useRef<HTMLPreElement>(null)
  const [isCopied, setCopied] = useState(false)

  useEffect(() => {
    const timer = isCopied ? setTimeout(() => setCopied(false), 2000) : undefined
    return () => clearTimeout(timer)
  }, [isCopied])

  /** A page on plain http has no navigator.clipboard, and this way works everywhere. If it fails, the text stays selected. */
  function copy(): void {
    getSelection()?.selectAllChildren(block.current as Node)
    const didCopy = document.execCommand('copy')
    if (didCopy) getSelection()?.removeAllRanges()
    setCopied(didCopy)
  }

  return (
    <div class="copyable">
      <pre ref={block}>{printableLines(text)}</pre>
      <button type="button" class="quiet square" aria-label={isCopied ? 'Copied' : `Copy the ${label}`} onClick={copy}>
        <Icon name={isCopied ? 'check' : 'copy'} />
      </button>
    </div>
  )
}
