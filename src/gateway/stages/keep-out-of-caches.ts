import { Refusal } from '../../policy/refusal.ts'
import { memberReader } from '../../wire/members.ts'
import { replaceValue } from '../../wire/splice.ts'
import { readAnswer, type Stage } from '../stage.ts'

const readCaching = memberReader('cacheScope', 'ttlMs')

/** What one key may see is not for a shared cache, and a change of rules applies to the next request. */
export const keepOutOfCaches: Stage = async (call, next) => {
  const answer = await next(call)
  if (answer instanceof Refusal || answer.outcome.response?.member !== 'result') return answer
  const { body } = answer.outcome.response
  const { cacheScope, ttlMs } = readAnswer(call, answer, () => readCaching(body)) ?? {}
  if (cacheScope) answer.edits.push(replaceValue(cacheScope, '"private"'))
  if (ttlMs) answer.edits.push(replaceValue(ttlMs, '0'))
  return answer
}
