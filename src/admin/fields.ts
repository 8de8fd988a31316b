/** Field schemas that several operations share. */

import { z } from 'zod'
import { Problem } from '../problem.ts'
import { printable } from '../wire/printable.ts'

/** A billion dollars, so that sums stay exact in a double. */
const MAX_MICRO_USD = 1e15
const MAX_TOOL_NAME_BYTES = 256

/** An id wins over a name in every look-up, so a name may not look like one. */
export const isNotAnId = (name: string): boolean => !/^[a-z]{3}_[0-9a-f]{16}$/.test(name)

/** An optional field, for which null brings back what it is by default. */
export const orDefault = <Field extends z.ZodType>(
  field: Field,
  initial: () => z.output<Field>,
): z.ZodOptional<z.ZodType<z.output<Field>, z.input<Field> | null>> =>
  field
    .nullable()
    .transform((value) => value ?? initial())
    .optional()

export const ref = z.string().min(1).max(256).describe('An id or a name')

/** Looks up what a field refers to. A miss is a fault of the input, while "not found" would be about the route. */
export async function referredBy<T>(field: string, find: () => T | Promise<T>): Promise<T> {
  try {
    return await find()
  } catch (error) {
    if (!(error instanceof Problem && error.code === 'not_found')) throw error
    throw new Problem('unknown_name', `Invalid ${field}: ${error.message}`)
  }
}

export const byRef = z.strictObject({ id: ref })

export const noInput = z.strictObject({})

export const displayName = z
  .string()
  .regex(/^\S(.{0,62}\S)?$/, 'must be 1 to 64 characters, with no space at either end')
  .refine((name) => printable(name) === name, 'must have no control or invisible characters')
  .refine(isNotAnId, 'must not look like an id')

export const microUsd = z.int().min(0).max(MAX_MICRO_USD)

export const toolName = z
  .string()
  .min(1)
  .refine((name) => Buffer.byteLength(name) <= MAX_TOOL_NAME_BYTES, `must be at most ${MAX_TOOL_NAME_BYTES} bytes`)

/** Comes out in UTC, in the one form that sorts as text. */
export const futureTime = z.iso
  .datetime({ offset: true, error: 'must be a time such as 2030-01-31T12:00:00Z' })
  .transform((text) => new Date(text).toISOString())
  .refine((time) => time > new Date().toISOString(), 'must be in the future, and before the year 10000')
