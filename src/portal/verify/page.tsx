import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { isSigner } from '../../receipts/crypto.ts'
import { count } from '../format.ts'
import { Check, More, TextArea } from '../ui/fields.tsx'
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
  const [signers, setSigners] = useState<string[]>([])
  const [args, setArgs] = useState('')
  const [complete, setComplete] = useState(false)
  const verifier = useVerifier()
  const badSigner = signers.findIndex((signer) => !isSigner(signer))
  const isSignerBad = badSigner >= 0

  useEffect(() => {
    verifier.start()
    if (!source || isSignerBad) return
    const order = { input: new Blob([source]), trusted: signers.length > 0 ? signers : undefined, args, complete }
    const timer = setTimeout(() => verifier.start(order), TYPING_PAUSE_MS)
    return () => clearTimeout(timer)
  }, [source, signers, args, complete])

  return (
    <Page title="Verify" about="Check that records are intact, and who signed them. They never leave this browser.">
      <div class="card padded stack">
        <DropZone file={source instanceof File ? source : undefined} onFile={setSource} />
        {isSignerBad ? (
          <Notice tone="bad">Signer {badSigner + 1} is not a key as “sablegw receipts signer” prints it.</Notice>
        ) : (
          <Verification of={verifier} />
        )}
        <TextArea
          label="Or paste it"
          name="text"
          rows={6}
          value={typeof source === 'string' ? source : ''}
          onInput={({ currentTarget }) => setSource(currentTarget.value)}
        />
        <More label="Signer, arguments and completeness">
          <TextArea
            label="Trusted signers"
            name="signers"
            placeholder="This gateway’s keys"
            hint="For another gateway’s records, give the keys that its operator gave you, one on each line."
            onInput={({ currentTarget }) => setSigners(currentTarget.value.split(/[\s,]+/).filter(Boolean))}
          />
          <TextArea
            label="Arguments"
            name="args"
            hint="As JSON. A record must then be for a call with exactly these."
            onInput={({ currentTarget }) => setArgs(currentTarget.value.trim())}
          />
          <Check label="Demand a whole, unfiltered export" checked={complete} onChange={() => setComplete(!complete)} />
        </More>
      </div>
    </Page>
  )
}
