import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { ServerAccess } from '../../admin/keys/access.ts'
import type { Tried } from '../../admin/keys/try-tool.ts'
import type { KeyView } from '../../admin/keys/view.ts'
import { indentJson } from '../../wire/indent-json.ts'
import { printableLines } from '../../wire/printable.ts'
import { send } from '../api.ts'
import { words } from '../format.ts'
import { Button } from '../ui/button.tsx'
import { Copyable } from '../ui/copyable.tsx'
import { Dialog } from '../ui/dialog.tsx'
import { More, type Option, SelectField, TextArea, textOf } from '../ui/fields.tsx'
import { Form, type Input } from '../ui/form.tsx'
import { Failure, Notice } from '../ui/notice.tsx'
import { useAction } from '../use-action.ts'

const optionsNamed = (items: { name: string }[]): Option[] => items.map(({ name }) => [name, name])

const read = (form: FormData): Input => ({
  server: form.get('server'),
  tool: form.get('tool'),
  arguments_json: textOf(form, 'arguments_json') || undefined,
})

function Answer({ json }: { json: string }): VNode {
  const { result, error } = JSON.parse(json)
  const facts = result?._meta ?? error?.data ?? {}
  const status = String(facts.sable_refusal?.code ?? facts.code ?? facts.sable_receipt?.status ?? 'error')
  const blocks: { text?: unknown }[] = Array.isArray(result?.content) ? result.content : []
  const text =
    error?.message ?? blocks.flatMap((block) => (typeof block?.text === 'string' ? block.text : [])).join('\n')
  return (
    <>
      <Notice tone={status === 'ok' ? 'good' : 'warn'}>{status === 'ok' ? 'It ran.' : `${words(status)}.`}</Notice>
      {text && <pre>{printableLines(String(text))}</pre>}
      <More label="The whole answer">
        <Copyable label="answer" text={indentJson(json)} />
      </More>
    </>
  )
}

interface Props {
  of: KeyView
  servers: ServerAccess[]
  onClose(): void
}

export function TryTool({ of, servers, onClose }: Props): VNode {
  const [server, setServer] = useState(servers[0] as ServerAccess)
  const [answer, setAnswer] = useState<string>()
  const action = useAction()

  async function call(input: Input): Promise<void> {
    setAnswer(undefined)
    setAnswer((await send<Tried>('POST', `keys/${of.id}/call`, input)).answer_json)
  }

  return (
    <Dialog title={`Try a tool as ${of.name}`} onClose={onClose}>
      <Form action={action} read={read} submit={call}>
        <div class="dialog-body">
          <div class="pair">
            <SelectField
              label="Server"
              name="server"
              options={optionsNamed(servers)}
              chosen={server.name}
              onChange={(name) => setServer(servers.find((one) => one.name === name) as ServerAccess)}
            />
            <SelectField key={server.id} label="Tool" name="tool" options={optionsNamed(server.tools)} />
          </div>
          <TextArea
            label="Arguments"
            name="arguments_json"
            placeholder="{}"
            hint="As JSON. The call is real: it runs, is paid for by this key, and waits for any approval that it needs."
          />
          {answer && <Answer json={answer} />}
        </div>
        <div class="dialog-foot">
          <Failure error={action.error} />
          <Button label="Call" kind="primary" action={action} />
        </div>
      </Form>
    </Dialog>
  )
}
