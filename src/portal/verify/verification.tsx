import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { Verdict } from '../../receipts/verify/verify.ts'
import type { SignerEntry } from '../../store/vault/signers.ts'
import { request } from '../api.ts'
import { Notice } from '../ui/notice.tsx'
import type { Job, Report } from './worker.ts'

/** Without `trusted`, this gateway's own keys are trusted. */
type Order = Omit<Job, 'trusted'> & Partial<Job>

export interface Verifier {
  /** Drops whatever was being verified. With no order, it only does that. */
  start(order?: Order): void
  report?: Report
}

async function ownSigners(): Promise<string[]> {
  const { data }: { data: SignerEntry[] } = await (await request('GET', 'receipts/signers')).json()
  return data.map(({ signer }) => signer)
}

export function useVerifier(): Verifier {
  const [order, start] = useState<Order>()
  const [latest, setLatest] = useState<{ order: Order; report: Report }>()

  useEffect(() => {
    if (!order) return
    const show = (report: Report): void => setLatest({ order, report })
    const worker = new Worker('worker.js', { type: 'module' })
    worker.onmessage = ({ data }) => show(data)
    worker.onerror = () => show({ failure: 'The verifier could not be loaded from the gateway.' })
    Promise.resolve(order.trusted ?? ownSigners()).then(
      (trusted) => worker.postMessage({ ...order, trusted }),
      (error: Error) => show({ failure: error.message }),
    )
    return () => worker.terminate()
  }, [order])

  // A verdict on earlier input must never stand beside new input.
  return { start, report: order && (latest?.order === order ? latest.report : { share: 0 }) }
}

const OUTCOMES: Record<Verdict['outcome'], [tone: 'good' | 'warn' | 'bad', title: string]> = {
  intact: ['good', 'Verified'],
  unknown_signer: ['warn', 'Unknown signer'],
  broken: ['bad', 'Not verified'],
}

export function Verification({ of: { report } }: { of: Verifier }): VNode | null {
  if (!report) return null
  if ('failure' in report) return <Notice tone="bad">{report.failure}</Notice>
  if ('share' in report) return <progress aria-label="Verifying" value={report.share} />
  const { outcome, message } = report.verdict
  const [tone, title] = OUTCOMES[outcome]
  return (
    <Notice tone={tone}>
      <strong>{title}.</strong> {message}
      {outcome === 'unknown_signer' && ' Anyone can sign a forgery with a key of their own.'}
    </Notice>
  )
}
