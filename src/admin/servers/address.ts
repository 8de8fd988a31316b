import { Problem } from '../../problem.ts'
import { AddressRefused, checkUrl } from '../../upstream/address/guard.ts'
import { withoutFlags } from '../../upstream/failures.ts'
import type { Admin } from '../operation.ts'

/** Refuses a field's URL if the address guard would refuse to dial it. */
export async function checkUrlField(field: string, url: string, allowPrivate: boolean, admin?: Admin): Promise<void> {
  try {
    await checkUrl(new URL(url), allowPrivate)
  } catch (error) {
    if (!(error instanceof AddressRefused)) throw error
    const cause = admin?.isLocal === false ? withoutFlags(error.message) : error.message
    throw new Problem('invalid_input', `Invalid ${field}: ${cause}.`)
  }
}
