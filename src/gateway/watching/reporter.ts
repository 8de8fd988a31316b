import type { Store } from '../../store/store.ts'
import type { Content, Observer, Report, Reporting } from '../report.ts'
import { LIVE_CALLS, LiveCalls } from './live-calls.ts'
import type { Traces } from './traces.ts'

const wantsTraces = (env: NodeJS.ProcessEnv): boolean =>
  Boolean(env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT) &&
  env.OTEL_SDK_DISABLED?.toLowerCase() !== 'true' &&
  env.OTEL_TRACES_EXPORTER !== 'none'

/** Tells of each ended call whoever is watching: the log and metrics, `tail`, and a collector of traces. */
export class Reporter implements Reporting {
  readonly #store: Store
  readonly #observer: Observer
  readonly #live = new LiveCalls()
  readonly #stopAnswering: () => void
  readonly #starting: Promise<void> | undefined
  #traces: Traces | undefined

  constructor(store: Store, observer: Observer) {
    const { peers, presence } = store
    this.#store = store
    this.#observer = observer
    this.#stopAnswering = peers.answer(LIVE_CALLS, ({ after, full }) => this.#live.read(after[presence.id], full))
    if (wantsTraces(process.env)) this.#starting = this.#startTraces().catch((error: unknown) => this.fault(error))
  }

  outcome(report: Report, content?: Content): void {
    this.#observer.onOutcome?.(report)
    if (this.#live.isWatched) this.#live.add(report, content)
    if (content && report.subject) this.#traces?.add(report, content.request)
  }

  /** A stop does not wait for work in the background, which then fails for want of the store. That is no fault. */
  fault(error: unknown): void {
    if (!this.#store.isClosed) this.#observer.onFault?.(error)
  }

  async close(): Promise<void> {
    this.#stopAnswering()
    await this.#starting
    // A collector that is away must not spoil the stop.
    await this.#traces?.close().catch(() => {})
  }

  async #startTraces(): Promise<void> {
    this.#traces = (await import('./traces.ts')).startTraces()
  }
}
