import type { z } from 'zod'
import type { addServer } from '../../admin/servers/add.ts'
import { withAuthScheme } from '../../admin/servers/auth-scheme.ts'
import { readSecretInput, readVariable } from '../flags/secrets.ts'
import { ifGiven, readDuration, readPair, readSize, readTextFile, readUsd } from '../flags/values.ts'
import { type Arguments, UsageError, type Values } from '../frame/command.ts'
import { RULE_FLAGS } from '../rules/flags.ts'

const repeatable = { type: 'string', multiple: true } as const

export const SERVER_FLAGS = {
  'all-tools': { type: 'boolean', description: 'Permit every tool, those that the server adds later too' },
  ...RULE_FLAGS,
  'auth-header-env': { type: 'string', valueHint: 'VAR', description: 'The variable that holds the token to send' },
  'auth-header-stdin': { type: 'boolean', description: 'Read that token from standard input or a hidden prompt' },
  'header-env': { ...repeatable, valueHint: 'NAME=VAR', description: 'Another header, with its value from a variable' },
  ca: { type: 'string', valueHint: 'FILE', description: 'A further certificate authority to trust, in PEM' },
  'allow-private': {
    type: 'boolean',
    description: 'Permit a loopback or private address',
    negativeDescription: 'Permit only public addresses',
  },
  env: { ...repeatable, valueHint: 'VAR', description: 'A variable to seal and pass to the command after --' },
  price: { type: 'string', valueHint: 'USD', description: 'The price of a call' },
  'tool-price': { ...repeatable, valueHint: 'TOOL=USD', description: 'A higher price for one tool' },
  pin: {
    type: 'boolean',
    description: 'Refuse a tool whose definition changes, until it is accepted',
    negativeDescription: 'Only record such changes',
  },
  timeout: { type: 'string', valueHint: '60s', description: 'How long the server may stay silent' },
  'max-response': { type: 'string', valueHint: '4MiB', description: 'The largest answer or event' },
} as const satisfies Arguments

type ServerFlags = Values<typeof SERVER_FLAGS>

function readMap<T>(flag: string, entries: [string, T][] | undefined): Record<string, T> | undefined {
  const map = entries && Object.fromEntries(entries)
  if (map && Object.keys(map).length !== entries.length) throw new UsageError(`--${flag} gives one name twice`)
  return map
}

function readPairs<T>(
  args: ServerFlags,
  flag: 'header-env' | 'tool-price',
  readValue: (flag: string, text: string) => T,
): Record<string, T> | undefined {
  const pairs = args[flag]?.map((text) => readPair(flag, text, SERVER_FLAGS[flag].valueHint))
  return readMap(
    flag,
    pairs?.map(([name, text]) => [name, readValue(flag, text)]),
  )
}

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
  const variables = args.env?.flatMap((names) => names.split(','))
  return {
    ...(args['all-tools'] && { allowed_tools: null }),
    headers: readPairs(args, 'header-env', readVariable),
    ca: ifGiven('ca', args.ca, readTextFile),
    allow_private: args['allow-private'],
    command: command.length > 0 ? command : undefined,
    env: readMap(
      'env',
      variables?.map((name) => [name, readVariable('env', name)]),
    ),
    price_micro_usd_per_call: ifGiven('price', args.price, readUsd),
    tool_prices: readPairs(args, 'tool-price', readUsd),
    pin: args.pin,
    timeout_ms: ifGiven('timeout', args.timeout, readDuration),
    max_response_bytes: ifGiven('max-response', args['max-response'], readSize),
    auth_header: await readAuthHeader(args),
  }
}
