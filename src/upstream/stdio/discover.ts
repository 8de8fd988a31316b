import type { JsonNode } from '../../wire/json.ts'
import { RelayedAnswer } from '../relayed-answer.ts'
import { errorBytes } from './messages.ts'
import type { Session } from './session.ts'

export function denyDiscovery(request: JsonNode, answer: RelayedAnswer): void {
  answer.finish(404, errorBytes((request.get('id') as JsonNode).text(), -32601, 'Method not found'))
}

interface Discovery {
  session: Session
  request: JsonNode
  answer: RelayedAnswer
  patienceMs: number
  onResponse(response: JsonNode): void
}

/**
 * Passes on `server/discover`. An older server may meet it with silence or by exiting, and an HTTP client falls back
 * to `initialize` only on an error, so it is given one.
 */
export function discover({ session, request, answer, patienceMs, onResponse }: Discovery): void {
  let patience: NodeJS.Timeout | undefined
  let status = 200
  let body: Buffer | undefined
  const abandoned = (): void => {
    clearTimeout(patience)
    attempt.abort()
  }
  const fallBack = (): void => {
    abandoned()
    denyDiscovery(request, answer)
  }
  const attempt: RelayedAnswer = new RelayedAnswer({
    delivered() {
      patience = setTimeout(fallBack, patienceMs)
      answer.delivered()
    },
    head(answered) {
      status = answered
    },
    message(bytes) {
      body = bytes
    },
    end() {
      clearTimeout(patience)
      answer.finish(status, body)
    },
    fail: (failure) => (patience ? fallBack() : answer.fail(failure)),
  })
  answer.attachment = { pause: () => undefined, abandoned }
  session.request(request, 'server/discover', attempt, { onResponse })
}
