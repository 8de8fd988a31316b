import type { JsonNode } from '../../wire/json.ts'
import type { Failed } from '../route.ts'
import type { Upstream } from '../upstream.ts'
import { ClientSession } from './session.ts'

/** A session with no client capabilities, on behalf of one key. */
export class OwnSession extends ClientSession {
  constructor(upstream: Upstream, keyId: string) {
    super(upstream, { keyId })
  }

  tools(): Promise<JsonNode[] | Failed> {
    return this.list('tools')
  }
}
