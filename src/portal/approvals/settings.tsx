import type { VNode } from 'preact'
import type { ApprovalSettings } from '../../admin/approvals/settings.ts'
import { request, send } from '../api.ts'
import { Button } from '../ui/button.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { Check, SecretField, SelectField, TextField, textOf } from '../ui/fields.tsx'
import type { Input } from '../ui/form.tsx'
import { FormDialog } from '../ui/form-dialog.tsx'
import { Failure } from '../ui/notice.tsx'
import { useAction } from '../use-action.ts'

const PATH = 'approvals/settings'

const TIMES = [
  ['hold_seconds', 'Seconds that a call is held open', 'After that, the agent is told to try again.'],
  ['decide_seconds', 'Seconds to decide', undefined],
  ['retry_seconds', 'Seconds that an approval waits for the retry', undefined],
] as const

function read(form: FormData): Input {
  const url = textOf(form, 'webhook')
  const webhook = {
    url,
    format: textOf(form, 'format'),
    secret: textOf(form, 'secret') || undefined,
    allow_private: form.has('allow_private'),
  }
  if (!url && webhook.secret) throw new Error('Invalid webhook: give its URL too, since a webhook is replaced whole.')
  return {
    ...Object.fromEntries(TIMES.map(([name]) => [name, Number(textOf(form, name))])),
    webhook: url ? webhook : form.has('remove') ? null : undefined,
  }
}

function SettingsForm({ settings, onClose }: { settings: ApprovalSettings; onClose(): void }): VNode {
  const { webhook } = settings
  const save = (_: Input, changes: Input): Promise<void> => send('PATCH', PATH, changes).then(onClose)
  return (
    <FormDialog title="Approval settings" submitLabel="Save" read={read} submit={save} onClose={onClose}>
      {TIMES.map(([name, label, hint]) => (
        <TextField
          key={name}
          label={label}
          name={name}
          hint={hint}
          type="number"
          step="any"
          min={0}
          required
          defaultValue={String(settings[name])}
        />
      ))}
      <h3>Notices</h3>
      {webhook && <Check label={`Stop sending them to ${webhook.origin} (${webhook.format})`} name="remove" />}
      <TextField
        label={webhook ? 'New webhook URL' : 'Webhook URL'}
        name="webhook"
        inputMode="url"
        placeholder="Optional"
        hint="It is told of each waiting call, without its arguments. The fields below go with it."
      />
      <div class="pair">
        <SelectField
          label="Format"
          name="format"
          options={[
            ['ntfy', 'ntfy'],
            ['json', 'Signed JSON'],
          ]}
          chosen={webhook?.format ?? 'ntfy'}
        />
        <SecretField label="Secret" name="secret" />
      </div>
      <Check label="Allow private addresses" name="allow_private" />
    </FormDialog>
  )
}

export function SettingsButton(): VNode {
  const [dialog, show] = useDialog()
  const action = useAction()
  async function open(): Promise<void> {
    const settings = await (await request('GET', PATH)).json()
    show((close) => <SettingsForm settings={settings} onClose={close} />)
  }
  return (
    <>
      <Failure error={action.error} />
      <Button label="Settings" action={action} onClick={() => action.run(open)} />
      {dialog}
    </>
  )
}
