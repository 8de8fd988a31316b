// What a call costs with an OAuth token in place of a key.
import { createHash } from 'node:crypto'
import { bearer } from '../client.js'
import { figure, relative } from '../rows.js'
import { Sablegw } from '../systems/sablegw.js'
import { startUpstream } from '../systems/upstream.js'
import { ratesInTurn } from '../wrk.js'

const REDIRECT = 'http://127.0.0.1/callback'
const VERIFIER = 'v'.repeat(43)
const BUDGET = '100000'

/** Plays the client, and the person who allows it. */
async function accessToken(gateway, personToken) {
  const { origin } = gateway.server
  const post = async (url, body, headers) => (await fetch(url, { method: 'POST', body, headers })).json()
  const metadata = JSON.stringify({ redirect_uris: [REDIRECT], token_endpoint_auth_method: 'none' })
  const { client_id } = await post(`${origin}/oauth/register`, metadata, { 'content-type': 'application/json' })
  const code_challenge = createHash('sha256').update(VERIFIER).digest('base64url')
  const query = {
    client_id,
    response_type: 'code',
    code_challenge,
    code_challenge_method: 'S256',
    resource: gateway.url,
  }
  const asked = await fetch(`${origin}/oauth/authorize?${new URLSearchParams(query)}`, { redirect: 'manual' })
  const cookie = asked.headers
    .getSetCookie()
    .map((line) => line.split(';')[0])
    .join('; ')
  const choices = JSON.stringify({ budget_micro_usd: BUDGET * 1e6 })
  const { redirect_to } = await post(`${asked.headers.get('location')}/allow`, choices, {
    cookie,
    ...bearer(personToken),
  })
  const back = await fetch(redirect_to, { redirect: 'manual', headers: { cookie } })
  const code = new URL(back.headers.get('location')).searchParams.get('code')
  const exchange = new URLSearchParams({ grant_type: 'authorization_code', client_id, code, code_verifier: VERIFIER })
  return (await post(`${origin}/oauth/token`, exchange)).access_token
}

export async function oauth(settings) {
  const gateway = await Sablegw.start(settings, await startUpstream())
  await gateway.cli(`people add member --role member --budget ${BUDGET}`)
  const { token } = JSON.parse(await gateway.cli('session --as member --json'))
  const keys = [
    gateway.key,
    await gateway.createKey(`owned --owner member --budget ${BUDGET}`),
    await accessToken(gateway, token),
  ]
  const targets = await Promise.all(keys.map((key) => gateway.target({ key })))
  const [plain, owned, signedIn] = await ratesInTurn(targets, settings)
  await gateway.finish()
  return [
    relative("Small calls with a person's key and budget", '/s', { sablegw: owned }, plain, {
      note: `a plain key does ${figure(plain)}`,
    }),
    relative('Small calls with an OAuth token', '/s', { sablegw: signedIn }, owned, {
      atLeast: [0.95],
      note: `that person's key does ${figure(owned)}`,
    }),
  ]
}
