import { type ComponentChildren, createContext, type VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import type { Action } from '../use-action.ts'

interface FieldFault {
  name: string
  message: string
}

export const FaultContext = createContext<FieldFault | undefined>(undefined)

export type Input = Record<string, unknown>

export interface FormProps {
  action: Action
  /** Turns the form into an operation's input. Controls are named as the API's fields, so its messages find them. */
  read?(form: FormData): Input
  /** `changes` holds only the fields that differ from what the form first showed, which is what a PATCH should send. */
  submit(input: Input, changes: Input): Promise<unknown>
  children: ComponentChildren
}

/** A control in a closed section can neither take the focus nor show what is wrong with it. */
const reveal = (control: Element | null): void => control?.closest('details')?.setAttribute('open', '')

/** Finds the field of a message such as "Invalid url: …". Undefined if the form has no such field. */
function locate(form: HTMLFormElement, error: Error): FieldFault | undefined {
  const [, name = '', message = ''] = /^Invalid (\w+)[^:]*: (.+)/s.exec(error.message) ?? []
  const control = form.querySelector<HTMLElement>(`.field [name="${name}"]:not([type=hidden])`)
  reveal(control)
  control?.focus()
  return control ? { name, message: message.replace(/^./, (first) => first.toUpperCase()) } : undefined
}

export function Form({ action, read, submit, children }: FormProps): VNode {
  const form = useRef<HTMLFormElement>(null)
  const first = useRef<Input>({})
  const [fault, setFault] = useState<FieldFault>()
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
      // With no message, since its field shows it.
      throw new Error()
    }
  }

  function onSubmit(event: Event): void {
    event.preventDefault()
    void action.run(save)
  }

  return (
    <form
      ref={form}
      onSubmit={onSubmit}
      onInvalidCapture={({ target }) => reveal(target as Element)}
      autocomplete="off"
    >
      <FaultContext.Provider value={fault}>{children}</FaultContext.Provider>
    </form>
  )
}
