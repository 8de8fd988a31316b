import type { ComponentChildren, VNode } from 'preact'
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks'
import { Icon } from './icon.tsx'
import { Name } from './text.tsx'

interface Props {
  title: string
  /** While it is set, neither Escape nor a close button dismisses the dialog. */
  isHeld?: boolean
  onClose(): void
  children: ComponentChildren
}

/** Open for as long as it is rendered. The browser keeps focus inside it, and hands it back afterwards. */
export function Dialog({ title, isHeld, onClose, children }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null)
  const titleId = useId()
  useLayoutEffect(() => {
    const element = dialog.current as HTMLDialogElement
    element.showModal()
    // Never a button, which a second Enter would press.
    const start = element.querySelector<HTMLElement>('.field input') ?? element.querySelector('h2')
    start?.focus()
    return () => element.close()
  }, [])

  function onClosed(): void {
    // This also fires once the dialog has been replaced by another, which must stay open.
    if (!dialog.current?.isConnected) return
    if (isHeld) dialog.current.showModal()
    else onClose()
  }

  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClosed}>
      <div class="dialog-head">
        <h2 id={titleId} tabIndex={-1}>
          <Name of={title} />
        </h2>
        {!isHeld && (
          <button type="button" class="quiet square" aria-label="Close" onClick={onClose}>
            <Icon name="close" />
          </button>
        )}
      </div>
      {children}
    </dialog>
  )
}

/**
 * The dialog that a page has open, if any. `show` is given the function that closes it. The dialog keeps what it was
 * made with, so a form stays as the person saw it while the page behind it is refreshed.
 */
export function useDialog(): [dialog: VNode | null, show: (make: (close: () => void) => VNode) => void] {
  const [dialog, setDialog] = useState<VNode | null>(null)
  return [dialog, (make) => setDialog(make(() => setDialog(null)))]
}
