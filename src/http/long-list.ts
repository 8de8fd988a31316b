import { setImmediate as yieldTurn } from 'node:timers/promises'

const ITEMS_A_TURN = 250

interface List {
  data: unknown[]
}

export const isLongList = (answer: unknown): answer is List => {
  const { data } = answer as Partial<List>
  return Array.isArray(data) && data.length > 4 * ITEMS_A_TURN
}

/** Its JSON a piece at a time, so that calls are served meanwhile. */
export async function* inPieces({ data, ...rest }: List): AsyncGenerator<Uint8Array> {
  yield Buffer.from(JSON.stringify({ ...rest, data: [] }).slice(0, -']}'.length))
  for (let at = 0; at < data.length; at += ITEMS_A_TURN) {
    yield Buffer.from((at > 0 ? ',' : '') + JSON.stringify(data.slice(at, at + ITEMS_A_TURN)).slice(1, -1))
    await yieldTurn()
  }
  yield Buffer.from(']}')
}
