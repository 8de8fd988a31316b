import type { VNode } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import UPlot from 'uplot'

interface Props {
  label: string
  /** One for each bar. */
  labels: string[]
  /** From the bottom up. `color` names a CSS variable. */
  stacks: { color: string; values: number[] }[]
  format(value: number): string
  /** The scale reaches this high even when there is nothing to draw. */
  least: number
  onPoint(index: number | undefined): void
}

const HEIGHT = 190
const WHOLE_STEPS = Array.from({ length: 15 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat()

const pageStyle = (name: string) => (): string => getComputedStyle(document.body).getPropertyValue(name)

function options({ labels, stacks, format, least, onPoint }: Props, width: number): UPlot.Options {
  const axis = { stroke: pageStyle('--muted'), font: `11px ${pageStyle('font-family')()}`, ticks: { show: false } }
  return {
    width,
    height: HEIGHT,
    padding: [8, 12, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    scales: {
      x: { time: false, range: [-0.5, labels.length - 0.5] },
      y: { range: (_, __, max) => [0, Math.max(least, max * 1.08)] },
    },
    axes: [
      {
        ...axis,
        size: 26,
        space: 56,
        incrs: [1, 2, 3, 4, 6, 8, 12],
        grid: { show: false },
        values: (_, at) => at.map((index) => labels[index] ?? ''),
      },
      {
        ...axis,
        incrs: WHOLE_STEPS,
        space: 36,
        grid: { stroke: pageStyle('--line'), width: 1 },
        size: (_, texts) => 12 + 7 * Math.max(1, ...(texts ?? []).map(({ length }) => length)),
        values: (_, at) => at.map((value) => format(value)),
      },
    ],
    series: [
      {},
      ...stacks.toReversed().map(({ color }) => ({
        fill: pageStyle(color),
        width: 0,
        points: { show: false },
        paths: UPlot.paths.bars?.({ size: [0.68, 40] }),
      })),
    ],
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)] },
  }
}

/** Each stack is drawn as the sum of itself and those below it, the tallest first. */
function stacked({ labels, stacks }: Props): UPlot.AlignedData {
  const sums = stacks.map((_, top) =>
    labels.map((_, bar) => stacks.slice(0, top + 1).reduce((sum, { values }) => sum + (values[bar] ?? 0), 0)),
  )
  return [[...labels.keys()], ...sums.reverse()]
}

export function BarChart(props: Props): VNode {
  const frame = useRef<HTMLDivElement>(null)
  const plot = useRef<UPlot>(null)

  useLayoutEffect(() => {
    const element = frame.current as HTMLDivElement
    const made = new UPlot(options(props, element.clientWidth), stacked(props), element)
    const resizing = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }))
    const scheme = matchMedia('(prefers-color-scheme: dark)')
    plot.current = made
    resizing.observe(element)
    scheme.onchange = () => made.redraw()
    return () => {
      scheme.onchange = null
      resizing.disconnect()
      made.destroy()
    }
  }, [props.labels.join()])

  useLayoutEffect(() => plot.current?.setData(stacked(props)), [JSON.stringify(props.stacks)])

  return <div ref={frame} class="chart" style={{ height: `${HEIGHT}px` }} role="img" aria-label={props.label} />
}
