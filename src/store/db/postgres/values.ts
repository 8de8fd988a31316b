/** How values cross to PostgreSQL and back, so that they read as they do from SQLite. */
import pg, { type CustomTypesConfig } from 'pg'

const { INT8, NUMERIC, TEXT } = pg.types.builtins

/** PostgreSQL's text cannot hold NUL, which a tool's name or a pin's text may. It is stored escaped. */
const ESCAPE = '\uffff'
const UNSTORABLE = /[\0\uffff\ud800-\udfff]/

function storable(text: string): string {
  if (!UNSTORABLE.test(text)) return text
  return text.toWellFormed().replaceAll(ESCAPE, `${ESCAPE}1`).replaceAll('\0', `${ESCAPE}0`)
}

const readText = (text: string): string =>
  text.includes(ESCAPE) ? text.replaceAll(`${ESCAPE}0`, '\0').replaceAll(`${ESCAPE}1`, ESCAPE) : text

export const toParameter = (value: unknown): unknown =>
  typeof value === 'string' ? storable(value) : Array.isArray(value) ? value.map(toParameter) : value

/** Rows as one parameter, for `json_populate_recordset`. */
export function rowsAsJson(rows: object[]): string {
  const hasBytes = Object.hasOwn(rows[0] as object, 'sealed')
  const json = hasBytes ? undefined : JSON.stringify(rows)
  if (json && !/\\u|\uffff/.test(json)) return json
  const stored = (value: unknown): unknown =>
    value instanceof Uint8Array ? `\\x${Buffer.from(value).toString('hex')}` : toParameter(value)
  return JSON.stringify(
    rows.map((row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name, stored(value)]))),
  )
}

/** Every integer that we store is a safe one. */
const PARSERS: Record<number, (text: string) => unknown> = { [INT8]: Number, [NUMERIC]: Number, [TEXT]: readText }

export const TYPES = {
  getTypeParser: (type: number, format?: 'text') => PARSERS[type] ?? pg.types.getTypeParser(type, format),
} as CustomTypesConfig
