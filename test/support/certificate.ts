import { isIP } from 'node:net'
import { generate } from 'selfsigned'

/** A self-signed certificate for these names and addresses, and its key, in PEM. */
export async function selfSigned(...hosts: string[]) {
  const altNames = hosts.map((host) => (isIP(host) ? { type: 7, ip: host } : { type: 2, value: host }))
  const extensions = [{ name: 'subjectAltName', altNames }]
  const made = await generate([{ name: 'commonName', value: 'test' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions,
  })
  return { cert: made.cert, key: made.private }
}
