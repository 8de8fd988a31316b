import type { z } from 'zod'
import type { addServer } from '../../admin/servers/add.ts'
import { withAuthScheme } from '../../admin/servers/auth-scheme.ts'
import { DEFAULT_MAX_RESPONSE_BYTES, DEFAULT_TIMEOUT_MS, priceFloor } from '../../admin/servers/defaults.ts'
import type { ServerView } from '../../admin/servers/view.ts'
import { readSecretInput, readVariable } from '../flags/secrets.ts'
import { type Setting, type Settings, writeDuration, writeSize, writeUsd } from '../flags/settings.ts'
import { ifGiven, readDuration, readList, readPair, readSize, readTextFile, readUsd } from '../flags/values.ts'
import { UsageError, type Values } from '../frame/command.ts'
import { RULE_FLAGS } from '../rules/flags.ts'

const repeatable = { type: 'string', multiple: true } as const

const ifAny = (entries: string[]): string[] | undefined => (entries.length > 0 ? entries : undefined)

const pairs = (map: Record<string, string>): string[] | undefined =>
  ifAny(Object.entries(map).map((it) => it.join('=')))

const OWN_FLAGS = {
  'auth-header-env': {
    type: 'string',
    valueHint: 'VAR',
    description: 'The variable that holds the token to send',
    saved: null,
  },
  'auth-header-stdin': {
    type: 'boolean',
    description: 'Read that token from standard input or a hidden prompt',
    saved: null,
  },
  'header-env': {
    ...repeatable,
    valueHint: 'NAME=VAR',
    description: 'Another header, with its value from a variable',
    saved: null,
  },
  env: {
    ...repeatable,
    valueHint: 'VAR',
    description: 'A variable to seal and pass to the command after --',
    saved: null,
  },
  secret: {
    ...repeatable,
    valueHint: 'NAME',
    description: 'A header, variable or flag whose value is a credential',
    saved: (view) => ifAny(view.secret),
  },
  plain: {
    ...repeatable,
    valueHint: 'NAME',
    description: 'One whose value is not, and may stay in answers',
    saved: (view) => ifAny(view.plain),
  },
  'per-person': {
    type: 'boolean',
    description: "A call uses the account of its key's owner",
    negativeDescription: "All keys use the server's one credential",
    saved: (view) => view.per_person || undefined,
  },
  ca: {
    type: 'string',
    valueHint: 'FILE',
    description: 'A further certificate authority to trust, in PEM',
    saved: null,
  },
  'allow-private': {
    type: 'boolean',
    description: 'Permit a loopback or private address',
    negativeDescription: 'Permit only public addresses',
    saved: (view) => view.allow_private || undefined,
  },
  shared: {
    type: 'boolean',
    description: 'One process for all keys, for a command that cannot run twice',
    negativeDescription: 'A process for each session',
    saved: (view) => view.shared || undefined,
  },
  unconfined: {
    type: 'boolean',
    description: "Let the command reach the gateway's home and master key",
    negativeDescription: 'Keep it from them',
    saved: (view) => view.unconfined || undefined,
  },
  sandbox: {
    type: 'boolean',
    description: 'Let the command reach only its own code, --mount and --allow-host',
    negativeDescription: 'Give it its files and network back',
    saved: (view) => view.sandbox || undefined,
  },
  mount: {
    ...repeatable,
    valueHint: 'PATH[:ro]',
    description: 'A folder that the sandbox may use',
    saved: (view) => ifAny(view.mounts),
  },
  'allow-host': {
    ...repeatable,
    valueHint: 'HOST',
    description: 'A host that the sandbox may reach',
    saved: (view) => ifAny(view.allowed_hosts),
  },
  private: {
    type: 'string',
    valueHint: 'a,b',
    description: 'For --flow: the tools that return private data (all)',
    saved: (view) => view.private_tools,
  },
  untrusted: {
    type: 'string',
    valueHint: 'a,b',
    description: "Those that return strangers' text (@open-world)",
    saved: (view) => view.untrusted_tools,
  },
  outbound: {
    type: 'string',
    valueHint: 'a,b',
    description: 'Those that can send data out (@open-world)',
    saved: (view) => view.outbound_tools,
  },
  price: {
    type: 'string',
    valueHint: 'USD',
    description: 'The price of a call',
    saved: ({ price_micro_usd_per_call: price }) => (price === priceFloor() ? undefined : writeUsd(price)),
  },
  'tool-price': {
    ...repeatable,
    valueHint: 'TOOL=USD',
    description: 'A higher price for one tool',
    saved: (view) => ifAny(Object.entries(view.tool_prices).map(([tool, price]) => `${tool}=${writeUsd(price)}`)),
  },
  meter: {
    ...repeatable,
    valueHint: 'PATH=USD',
    description: 'Charge this much for each unit that the response reports at PATH',
    saved: (view) => pairs(view.meters),
  },
  pin: {
    type: 'boolean',
    description: 'Refuse a tool whose definition changes, until it is accepted',
    negativeDescription: 'Only record such changes',
    saved: (view) => view.pin || undefined,
  },
  timeout: {
    type: 'string',
    valueHint: '60s',
    description: 'How long the server may stay silent',
    saved: ({ timeout_ms }) => (timeout_ms === DEFAULT_TIMEOUT_MS ? undefined : writeDuration(timeout_ms)),
  },
  'max-response': {
    type: 'string',
    valueHint: '4MiB',
    description: 'The largest answer or event',
    saved: ({ max_response_bytes: bytes }) => (bytes === DEFAULT_MAX_RESPONSE_BYTES ? undefined : writeSize(bytes)),
  },
} as const satisfies Settings<ServerView>

export const FOR_FLAG = {
  for: { type: 'string', valueHint: 'PERSON', description: 'Whose account, on a --per-person server' },
} as const

const ALL_TOOLS = {
  type: 'boolean',
  description: 'Permit every tool, those that the server adds later too',
  saved: (view) => view.allowed_tools === null || undefined,
} as const satisfies Setting<ServerView>

export const SERVER_FLAGS = { 'all-tools': ALL_TOOLS, ...RULE_FLAGS, ...OWN_FLAGS } as const

type ServerFlags = Values<typeof SERVER_FLAGS>

function readMap<T>(flag: string, entries: [string, T][] | undefined): Record<string, T> | undefined {
  const map = entries && Object.fromEntries(entries)
  if (map && Object.keys(map).length !== entries.length) throw new UsageError(`--${flag} gives one name twice`)
  return map
}

function readPairs<T>(
  args: ServerFlags,
  flag: 'header-env' | 'tool-price' | 'meter',
  readValue: (flag: string, text: string) => T,
): Record<string, T> | undefined {
  const pairs = args[flag]?.map((text) => readPair(flag, text, SERVER_FLAGS[flag].valueHint))
  return readMap(
    flag,
    pairs?.map(([name, text]) => [name, readValue(flag, text)]),
  )
}

/** A repeatable flag that also takes commas. */
const readNames = (texts: string[] | undefined): string[] | undefined => readList(texts?.join(','))

async function readAuthHeader(args: ServerFlags): Promise<string | undefined> {
  const fromVariable = ifGiven('auth-header-env', args['auth-header-env'], readVariable)
  if (fromVariable && args['auth-header-stdin']) throw new UsageError('Give only one --auth-header flag')
  const secret = args['auth-header-stdin'] ? await readSecretInput("The server's token") : fromVariable
  return secret && withAuthScheme(secret.trim())
}

/** All but the name, the URL and the rule flags. */
export async function readServerFlags(
  args: ServerFlags,
  command: string[],
): Promise<Omit<z.input<typeof addServer.input>, 'name'>> {
  if (args['all-tools'] && args.tools !== undefined) throw new UsageError('--tools and --all-tools exclude each other')
  const variables = readNames(args.env)
  return {
    ...(args['all-tools'] && { allowed_tools: null }),
    headers: readPairs(args, 'header-env', readVariable),
    ca: ifGiven('ca', args.ca, readTextFile),
    allow_private: args['allow-private'],
    command: command.length > 0 ? command : undefined,
    env: readMap(
      'env',
      variables?.map((name) => [name, readVariable('env', name).replace(/\r$/, '')]),
    ),
    secret: readNames(args.secret),
    plain: readNames(args.plain),
    per_person: args['per-person'],
    shared: args.shared,
    unconfined: args.unconfined,
    sandbox: args.sandbox,
    mounts: args.mount,
    allowed_hosts: readNames(args['allow-host']),
    private_tools: readList(args.private),
    untrusted_tools: readList(args.untrusted),
    outbound_tools: readList(args.outbound),
    meters: readPairs(args, 'meter', (_, usd) => usd.trim().replace(/^\$/, '')),
    price_micro_usd_per_call: ifGiven('price', args.price, readUsd),
    tool_prices: readPairs(args, 'tool-price', readUsd),
    pin: args.pin,
    timeout_ms: ifGiven('timeout', args.timeout, readDuration),
    max_response_bytes: ifGiven('max-response', args['max-response'], readSize),
    auth_header: await readAuthHeader(args),
  }
}
