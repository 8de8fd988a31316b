import type { VNode } from 'preact'
import type { Tone } from './text.tsx'

/** Only a picture: the figures stand beside it. */
export const Meter = ({ share, tone = 'plain' }: { share: number; tone?: Tone }): VNode => (
  <div class={`meter ${tone}`} aria-hidden="true">
    <div style={{ width: `${Math.min(1, share) * 100}%` }} />
  </div>
)
