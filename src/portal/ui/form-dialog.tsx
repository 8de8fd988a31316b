import type { ComponentChildren, VNode } from 'preact'
import { send } from '../api.ts'
import { useAction } from '../use-action.ts'
import { Button } from './button.tsx'
import { Dialog } from './dialog.tsx'
import { Form, type FormProps, type Input } from './form.tsx'
import { Failure } from './notice.tsx'

interface Props extends Pick<FormProps, 'read' | 'submit' | 'children'> {
  title: string
  submitLabel: string
  isDangerous?: boolean
  /** Set if `submit` gives up its request when the dialog closes. */
  isCancellable?: boolean
  onClose(): void
}

/** Once sent, it stays open: the gateway would carry on, and the answer may hold a key that is shown once. */
export function FormDialog({
  title,
  submitLabel,
  isDangerous,
  isCancellable,
  onClose,
  children,
  ...form
}: Props): VNode {
  const action = useAction()
  const isHeld = action.state === 'pending' && !isCancellable
  return (
    <Dialog title={title} isHeld={isHeld} onClose={onClose}>
      <Form {...form} action={action}>
        <div class="dialog-body">{children}</div>
        <div class="dialog-foot">
          <Failure error={action.error} />
          <Button label="Cancel" disabled={isHeld} onClick={onClose} />
          <Button
            label={submitLabel}
            kind={isDangerous ? 'primary danger' : 'primary'}
            action={action}
            meaning={isDangerous ? title : undefined}
          />
        </div>
      </Form>
    </Dialog>
  )
}

export interface Editing<Saved = { warnings?: string[] }> {
  onSaved?(saved: Saved): void
  onClose(): void
}

interface EditorProps<Saved> extends Editing<Saved> {
  noun: string
  verb?: string
  /** The API's path for the list. */
  path: string
  /** What to edit. Without it, one is created. */
  current?: { id: string; name: string; version: string }
  read(form: FormData): Input
  children: ComponentChildren
}

/** Creates something, or saves the fields that were changed, provided that nobody else has changed it meanwhile. */
export function Editor<Saved>({
  noun,
  verb = 'Create',
  path,
  current,
  onSaved,
  onClose,
  ...form
}: EditorProps<Saved>): VNode {
  async function submit(input: Input, changes: Input): Promise<void> {
    const saved: Saved = await (current
      ? send('PATCH', `${path}/${current.id}`, changes, current)
      : send('POST', path, input))
    onClose()
    onSaved?.(saved)
  }
  const [title, submitLabel] = current ? [`Edit ${current.name}`, 'Save'] : [`${verb} a ${noun}`, verb]
  return <FormDialog {...form} title={title} submitLabel={submitLabel} submit={submit} onClose={onClose} />
}

interface ConfirmProps<Result> {
  title: string
  verb: string
  work(): Promise<Result>
  onDone?(result: Result): void
  onClose(): void
  children: ComponentChildren
}

export function Confirm<Result>({ title, verb, work, onDone, onClose, children }: ConfirmProps<Result>): VNode {
  async function submit(): Promise<void> {
    const result = await work()
    onClose()
    onDone?.(result)
  }
  return (
    <FormDialog title={title} submitLabel={verb} isDangerous submit={submit} onClose={onClose}>
      <p>{children}</p>
    </FormDialog>
  )
}
