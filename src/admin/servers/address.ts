import { Problem } from '../../problem.ts'
import { AddressRefused, checkUrl } from '../../upstream/address/guard.ts'

/** Refuses a field's URL if the address guard would refuse to dial it. */
export async function checkUrlField(field: string, url: string, allowPrivate: boolean): Promise<void> {
  try {
    await checkUrl(new URL(url), allowPrivate)
  } catch (error) {
    throw error instanceof AddressRefused ? new Problem('invalid_input', `Invalid ${field}: ${error.message}.`) : error
  }
}
