import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { Verdict } from '../../receipts/verify/verify.ts'
import type { SignerEntry } from '../../store/vault/signers.ts'
import { request } from '../api.ts'
import { Button } from '../ui/button.tsx'
import { Notice } from '../ui/notice.tsx'
import type { Job, Progress, Report } from './worker.ts'

/** Without `trusted`, this gateway's own keys are trusted. */
type Order = Omit<Job, 'trusted'> & Partial<Job>

export interface Verifier {
  /** Drops whatever was being verified. With no order, it only does that. */
  start(order?: Order): void
  cancel(): void
  report?: Report | { cancelled: Order }
}

async function ownSigners(): Promise<string[]> {
  const { data }: { data: SignerEntry[] } = await (await request('GET', 'receipts/signers')).json()
  return data.map(({ signer }) => signer)
}

export function useVerifier(): Verifier {
  const [order, start] = useState<Order>()
  const [cancelled, setCancelled] = useState<Order>()
  const isCancelled = order !== undefined && order === cancelled
  const [latest, setLatest] = useState<{ order: Order; report: Report }>()

  useEffect(() => {
    if (!order || isCancelled) return
    const show = (report: Report): void => setLatest({ order, report })
    const worker = new Worker('worker.js', { type: 'module' })
    worker.onmessage = ({ data }) => show(data)
    worker.onerror = () => show({ failure: 'The verifier could not be loaded from the gateway.' })
    Promise.resolve(order.trusted ?? ownSigners()).then(
      (trusted) => worker.postMessage({ ...order, trusted }),
      (error: Error) => show({ failure: error.message }),
    )
    return () => worker.terminate()
  }, [order, isCancelled])

  // A verdict on earlier input must never stand beside new input.
  const report = order && (latest?.order === order ? latest.report : ({ share: 0, phase: 'reading' } as const))
  return { start, cancel: () => setCancelled(order), report: isCancelled ? { cancelled: order } : report }
}

const OUTCOMES: Record<Verdict['outcome'], [tone: 'good' | 'warn' | 'bad', title: string]> = {
  intact: ['good', 'Verified'],
  unknown_signer: ['warn', 'Unknown signer'],
  broken: ['bad', 'Not verified'],
}

const PHASES = { reading: 'Checking signatures and links', locating: 'A signature was replaced; finding which one' }

const Working = ({ of: { share, phase, isSlow }, onCancel }: { of: Progress; onCancel(): void }): VNode => (
  <div class="verifying">
    <span>
      <span role="status">{PHASES[phase]}…</span> {Math.floor(share * 100)}%
    </span>
    <Button label="Cancel" onClick={onCancel} />
    <progress aria-label="Verifying" value={share} />
    {isSlow && <span class="muted">This is far quicker in a current browser, on https or localhost.</span>}
  </div>
)

export function Verification({ of: { report, start, cancel } }: { of: Verifier }): VNode | null {
  if (!report) return null
  if ('failure' in report) return <Notice tone="bad">{report.failure}</Notice>
  if ('share' in report) return <Working of={report} onCancel={cancel} />
  if ('cancelled' in report) {
    return (
      <Notice tone="warn" action={<Button label="Start again" onClick={() => start({ ...report.cancelled })} />}>
        <strong>Cancelled.</strong> Nothing was verified.
      </Notice>
    )
  }
  const { outcome, message } = report.verdict
  const [tone, title] = OUTCOMES[outcome]
  return (
    <Notice tone={tone}>
      <strong>{title}.</strong> {message}
      {outcome === 'unknown_signer' && ' Anyone can sign a forgery with a key of their own.'}
    </Notice>
  )
}
