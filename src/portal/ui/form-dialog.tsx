import { type ComponentChildren, createContext, type VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { useAction } from '../use-action.ts'
import { Button } from './button.tsx'
import { Dialog } from './dialog.tsx'
import { Failure } from './notice.tsx'

export interface FieldFault {
  name: string
  message: string
}

export const FaultContext = createContext<FieldFault | undefined>(undefined)

type Input = Record<string, unknown>

interface Props {
  title: string
  submitLabel: string
  isDangerous?: boolean
  /** Turns the form into an operation's input. Controls are named as the API's fields, so its messages find them. */
  read?(form: FormData): Input
  /** `changes` holds only the fields that differ from what the form first showed, which is what a PATCH should send. */
  submit(input: Input, changes: Input): Promise<unknown>
  onClose(): void
  children: ComponentChildren
}

/** Shows a message such as "Invalid url: …" at its field. Returns undefined if the form has no such field. */
function locate(form: HTMLFormElement, error: Error): FieldFault | undefined {
  const [, name = '', message = ''] = /^Invalid (\w+)[^:]*: (.+)/s.exec(error.message) ?? []
  const control = form.querySelector<HTMLElement>(`.field [name="${name}"]:not([type=hidden])`)
  control?.closest('details')?.setAttribute('open', '')
  control?.focus()
  return control ? { name, message: message.replace(/^./, (first) => first.toUpperCase()) } : undefined
}

export function FormDialog({ title, submitLabel, isDangerous, read, submit, onClose, children }: Props): VNode {
  const form = useRef<HTMLFormElement>(null)
  const first = useRef<Input>({})
  const [fault, setFault] = useState<FieldFault>()
  const action = useAction()
  const readForm = (): Input => read?.(new FormData(form.current as HTMLFormElement)) ?? {}

  useLayoutEffect(() => {
    first.current = readForm()
  }, [])

  async function save(): Promise<void> {
    setFault(undefined)
    try {
      const input = readForm()
      const differs = ([name, value]: [string, unknown]): boolean =>
        JSON.stringify(value) !== JSON.stringify(first.current[name])
      await submit(input, Object.fromEntries(Object.entries(input).filter(differs)))
    } catch (error) {
      const located = form.current && locate(form.current, error as Error)
      if (!located) throw error
      setFault(located)
    }
  }

  function onSubmit(event: Event): void {
    event.preventDefault()
    void action.run(save)
  }

  return (
    <Dialog title={title} onClose={onClose}>
      <form ref={form} onSubmit={onSubmit} autocomplete="off">
        <div class="dialog-body">
          <FaultContext.Provider value={fault}>{children}</FaultContext.Provider>
        </div>
        <div class="dialog-foot">
          <Failure error={action.error} />
          <Button label="Cancel" onClick={onClose} />
          <button type="submit" class={isDangerous ? 'primary danger' : 'primary'} aria-busy={action.isBusy}>
            {submitLabel}
          </button>
        </div>
      </form>
    </Dialog>
  )
}

interface ConfirmProps {
  title: string
  verb: string
  work(): Promise<unknown>
  onClose(): void
  children: ComponentChildren
}

export const Confirm = ({ title, verb, work, onClose, children }: ConfirmProps): VNode => (
  <FormDialog title={title} submitLabel={verb} isDangerous submit={() => work().then(onClose)} onClose={onClose}>
    <p>{children}</p>
  </FormDialog>
)
