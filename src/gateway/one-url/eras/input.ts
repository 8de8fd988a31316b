import type { Outcome } from '../../../upstream/route.ts'
import { type RpcResponse, readMessage } from '../../../wire/rpc.ts'

/** What a server may ask of a client in either era, and the capability that the client must have declared for it. */
export const INPUT_METHODS: Map<string, string> = new Map([
  ['elicitation/create', 'elicitation'],
  ['sampling/createMessage', 'sampling'],
  ['roots/list', 'roots'],
])

/** An answer that the gateway words, to a request that did reach the server. */
export const withResponse = (outcome: Partial<Outcome>, text: string): Outcome => ({
  headers: {},
  ...outcome,
  delivered: true,
  status: 200,
  response: readMessage(Buffer.from(text)) as RpcResponse,
  failure: undefined,
})
