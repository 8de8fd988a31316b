import type { VNode } from 'preact'
import { formatUsd } from '../../policy/money.ts'
import type { Period } from '../../policy/periods.ts'
import type { Rules } from '../../policy/rules.ts'
import type { Limits } from '../../policy/spending.ts'
import type { Names } from '../../store/ledger/names.ts'
import { count, PERIOD_WORDS, words } from '../format.ts'
import { ruleFacts } from '../ui/rules.tsx'
import { type Fact, Facts, Name } from '../ui/text.tsx'

/** What a receipt's `policy.sha256` hashes. */
export interface StoredRules {
  server: Rules & { name: string; price_micro_usd_per_call: number; tool_prices?: Record<string, number>; pin: boolean }
  layers: (Rules & { type: string; id: string })[]
  limits: (Limits & { type: string })[]
}

function limitFact({
  type,
  budgets,
  rate_per_minute: rate,
  breaker_micro_usd_per_minute: breaker,
}: StoredRules['limits'][0]): Fact {
  const bounds = [
    ...Object.entries(budgets).map(([period, amount]) => `${formatUsd(amount)} ${PERIOD_WORDS[period as Period]}`),
    rate !== null && `${count(rate)} calls a minute`,
    breaker !== null && `breaker at ${formatUsd(breaker)} a minute`,
  ]
  return [words(type), bounds.filter(Boolean).join(', ') || 'None']
}

interface Props {
  rules: StoredRules
  tool: string | undefined
  names: Names
}

function ownPrice({ tool_prices = {} }: StoredRules['server'], tool = ''): string | false {
  return Object.hasOwn(tool_prices, tool) && formatUsd(tool_prices[tool] as number)
}

export const RulesInForce = ({ rules: { server, layers, limits }, tool, names }: Props): VNode => (
  <>
    <h4>
      Server <Name of={server.name} />
    </h4>
    <Facts
      facts={[
        ...ruleFacts(server),
        ['Price per call', formatUsd(server.price_micro_usd_per_call)],
        ['Price of this tool', ownPrice(server, tool)],
        ['Pinned', server.pin && 'Yes'],
      ]}
    />
    {layers.map((layer) => (
      <div key={layer.id} class="stack">
        <h4>
          {words(layer.type)} <Name of={names[layer.id] ?? layer.id} />
        </h4>
        <Facts facts={ruleFacts(layer)} />
      </div>
    ))}
    <h4>Limits</h4>
    <Facts facts={limits.map(limitFact)} />
  </>
)
