import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { isSigner } from '../../receipts/crypto.ts'
import { count } from '../format.ts'
import { Check, Field, More, TextField } from '../ui/fields.tsx'
import { Icon } from '../ui/icon.tsx'
import { Notice } from '../ui/notice.tsx'
import { Page } from '../ui/page.tsx'
import { Name } from '../ui/text.tsx'
import { useVerifier, Verification } from './verification.tsx'

const TYPING_PAUSE_MS = 300

function DropZone({ file, onFile }: { file?: File; onFile(file: File | undefined): void }): VNode {
  const [isOver, setOver] = useState(false)
  // The input covers the zone, so the browser itself takes a click, a key or a dropped file.
  return (
    <label class={isOver ? 'drop-zone over' : 'drop-zone'}>
      <Icon name="shield" />
      <strong>{file ? <Name of={file.name} /> : 'Drop a file here, or choose one'}</strong>
      <span class="muted">{file ? `${count(file.size)} bytes` : 'A receipt, a whole response or an export'}</span>
      <input
        type="file"
        onDragEnter={() => setOver(true)}
        onDragLeave={() => setOver(false)}
        onChange={({ currentTarget }) => {
          setOver(false)
          onFile(currentTarget.files?.[0])
          // Or the same file, saved again, could not be chosen a second time.
          currentTarget.value = ''
        }}
      />
    </label>
  )
}

export function VerifyPage(): VNode {
  const [source, setSource] = useState<File | string>()
  const [signer, setSigner] = useState('')
  const [args, setArgs] = useState('')
  const [complete, setComplete] = useState(false)
  const verifier = useVerifier()
  const isSignerBad = signer !== '' && !isSigner(signer)

  useEffect(() => {
    verifier.start()
    if (!source || isSignerBad) return
    const order = { input: new Blob([source]), trusted: signer ? [signer] : undefined, args, complete }
    const timer = setTimeout(() => verifier.start(order), TYPING_PAUSE_MS)
    return () => clearTimeout(timer)
  }, [source, signer, args, complete])

  return (
    <Page title="Verify" about="Check that records are intact, and who signed them. They never leave this browser.">
      <div class="card padded stack">
        <DropZone file={source instanceof File ? source : undefined} onFile={setSource} />
        {isSignerBad ? (
          <Notice tone="bad">The signer is not a key as “sablegw receipts signer” prints it.</Notice>
        ) : (
          <Verification of={verifier} />
        )}
        <Field label="Or paste it" name="text">
          {(wiring) => (
            <textarea
              {...wiring}
              rows={6}
              spellcheck={false}
              value={typeof source === 'string' ? source : ''}
              onInput={({ currentTarget }) => setSource(currentTarget.value)}
            />
          )}
        </Field>
        <More label="Signer, arguments and completeness">
          <TextField
            label="Trusted signer"
            name="signer"
            placeholder="This gateway’s keys"
            hint="For another gateway’s records, give the key that its operator gave you."
            onInput={({ currentTarget }) => setSigner(currentTarget.value.trim())}
          />
          <Field label="Arguments" name="args" hint="As JSON. A record must then be for a call with exactly these.">
            {(wiring) => (
              <textarea
                {...wiring}
                rows={3}
                spellcheck={false}
                onInput={({ currentTarget }) => setArgs(currentTarget.value.trim())}
              />
            )}
          </Field>
          <Check label="Demand a whole, unfiltered export" checked={complete} onChange={() => setComplete(!complete)} />
        </More>
      </div>
    </Page>
  )
}
