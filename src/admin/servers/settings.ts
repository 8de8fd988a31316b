import { z } from 'zod'
import { meterFault } from '../../policy/metering.ts'
import { formatUsd } from '../../policy/money.ts'
import { HOUR_MS } from '../../policy/periods.ts'
import { SERVER_NAME } from '../../policy/tool-entries.ts'
import { Problem } from '../../problem.ts'
import type { Server } from '../../store/registry/entities.ts'
import { given, merged } from '../change.ts'
import { isNotAnId, microUsd, orDefault, toolName } from '../fields.ts'
import { type RuleInput, toolEntries, withRules } from '../rules/fields.ts'
import { DEFAULT_MAX_RESPONSE_BYTES, DEFAULT_TIMEOUT_MS, MIB, PRICE_VARIABLE, priceFloor } from './defaults.ts'

export const MAX_SERVERS = 50
const MAX_METERS = 16

export const serverName = z
  .string()
  .regex(SERVER_NAME, 'must be 1 to 32 of a-z, 0-9, "-" and "_", starting with a letter or digit, without "__"')
  .refine(isNotAnId, 'must not look like an id')

export const SERVER_FIELDS = {
  enabled: z.boolean().optional(),
  allow_private: z.boolean().optional().describe('Permits a loopback or private address, and plain http to it'),
  timeout_ms: orDefault(z.int().min(1).max(HOUR_MS, 'must be at most an hour'), () => DEFAULT_TIMEOUT_MS),
  max_response_bytes: orDefault(
    z
      .int()
      .min(1024)
      .max(64 * MIB, 'must be at most 64 MiB'),
    () => DEFAULT_MAX_RESPONSE_BYTES,
  ),
  price_micro_usd_per_call: orDefault(microUsd, priceFloor),
  tool_prices: z
    .record(toolName, microUsd.nullable())
    .nullish()
    .describe('Micro-USD by tool. Null removes one, or all'),
  pin: z.boolean().optional().describe('Refuses a tool whose definition has changed, until it is accepted'),
  private_tools: toolEntries.nullish().describe('Those that return private data. Null: all'),
  untrusted_tools: toolEntries
    .nullish()
    .describe('Those that return text which strangers wrote. Null: the open-world ones'),
  outbound_tools: toolEntries.nullish().describe('Those that can send data out. Null: the open-world ones'),
  meters: z
    .record(z.string().max(256), z.string().nullable())
    .nullish()
    .describe('Dollars a unit, by the path of a number in the response. Null removes one, or all'),
  per_person: z.boolean().optional().describe("A call uses the credential of its key's owner"),
}

type ServerInput = z.output<z.ZodObject<typeof SERVER_FIELDS>> & RuleInput & { name?: string }

function withLabels({ labels }: Server, input: ServerInput): Server['labels'] {
  const { private_tools, untrusted_tools: untrusted, outbound_tools: outbound } = input
  return merged(labels ?? {}, given({ private: private_tools, untrusted, outbound }))
}

export const metersByPath = ({ meters = [] }: Server): Record<string, string> =>
  Object.fromEntries(meters.map(({ path, usd_per_unit }) => [path, usd_per_unit]))

function withMeters(current: Server, input: ServerInput): Server['meters'] {
  const all = Object.entries(merged(metersByPath(current), input.meters))
  if (all.length > MAX_METERS) throw new Problem('invalid_input', `Invalid meters: there may be ${MAX_METERS}.`)
  return all.map(([path, usd_per_unit]) => {
    const fault = meterFault({ path, usd_per_unit })
    if (fault) throw new Problem('invalid_input', `Invalid meters: for ${JSON.stringify(path)}, ${fault}.`)
    return { path, usd_per_unit }
  })
}

export function withSettings(current: Server, input: ServerInput): Server {
  const { name, enabled, allow_private, timeout_ms, max_response_bytes, price_micro_usd_per_call: price, pin } = input
  if (price !== undefined && price < priceFloor()) {
    const floor = `${priceFloor()} (${formatUsd(priceFloor())}), which ${PRICE_VARIABLE} sets`
    throw new Problem('invalid_input', `Invalid price_micro_usd_per_call: must be at least ${floor}.`)
  }
  const server: Server = {
    ...current,
    ...given({ name, enabled, allow_private, timeout_ms, max_response_bytes, price_micro_usd_per_call: price, pin }),
    per_person: input.per_person ?? current.per_person,
    labels: withLabels(current, input),
    meters: withMeters(current, input),
    tool_prices: merged(current.tool_prices, input.tool_prices),
    rules: withRules(current.rules, input),
  }
  const cheaper = Object.entries(server.tool_prices).find(([, own]) => own < server.price_micro_usd_per_call)
  if (cheaper) {
    const base = formatUsd(server.price_micro_usd_per_call)
    throw new Problem(
      'invalid_input',
      `Invalid tool_prices: "${cheaper[0]}" may not cost less than the server's ${base}.`,
    )
  }
  return server
}
