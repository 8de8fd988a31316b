import type { ComponentChildren, VNode } from 'preact'
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks'
import { Icon } from './icon.tsx'
import { Name } from './text.tsx'

interface Props {
  title: string
  onClose(): void
  children: ComponentChildren
}

/** Open for as long as it is rendered. The browser keeps focus inside it, and hands it back afterwards. */
export function Dialog({ title, onClose, children }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null)
  const titleId = useId()
  useLayoutEffect(() => {
    const element = dialog.current as HTMLDialogElement
    element.showModal()
    element.querySelector<HTMLElement>('.field input')?.focus()
    return () => element.close()
  }, [])
  // `close` also fires once this dialog has been replaced by another, which must stay open.
  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={() => dialog.current?.isConnected && onClose()}>
      <div class="dialog-head">
        <h2 id={titleId}>
          <Name of={title} />
        </h2>
        <button type="button" class="quiet square" aria-label="Close" onClick={onClose}>
          <Icon name="close" />
        </button>
      </div>
      {children}
    </dialog>
  )
}

/** The dialog that a page has open, if any. `show` is given the function that closes it. */
export function useDialog(): [dialog: VNode | null, show: (make: (close: () => void) => VNode) => void] {
  const [dialog, setDialog] = useState<VNode | null>(null)
  return [dialog, (make) => setDialog(make(() => setDialog(null)))]
}
