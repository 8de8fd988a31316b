import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import http from 'node:http'
import https from 'node:https'
import { join } from 'node:path'
import { selfSigned } from '../support/certificate.ts'

/** Unlike fetch, this can set Host and trust a certificate. It always dials the address in `url`. */
export async function ask(url: string, { body, ...options }: https.RequestOptions & { body?: object } = {}) {
  const request = (url.startsWith('https') ? https : http).request(url, {
    method: body ? 'POST' : 'GET',
    agent: false,
    ...options,
  })
  const [response] = await once(request.end(body && JSON.stringify(body)), 'response')
  const text = Buffer.concat(await response.toArray()).toString()
  const json = response.headers['content-type']?.includes('json') ? JSON.parse(text) : undefined
  return { status: response.statusCode, headers: response.headers, text, json }
}

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` })

export const tokenOf = (link: string) => new URL(link).hash.replace('#sign-in=', '')

/** A self-signed certificate for 127.0.0.1. */
export async function makeCertificate(folder: string, name: string) {
  const [cert, key] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)]
  const pem = await selfSigned('127.0.0.1')
  writeFileSync(cert, pem.cert)
  writeFileSync(key, pem.key)
  return { cert, key }
}
