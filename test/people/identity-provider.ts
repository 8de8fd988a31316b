import { generateKeyPairSync } from 'node:crypto'
import Provider from 'oidc-provider'
import { serveOnLoopback } from '../support/loopback.ts'

const KEY = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' })

export const CLIENT = { client_id: 'gateway', client_secret: 'the-secret-of-the-gateway' }

/** A real OpenID Connect provider on loopback, which signs in whoever `identity` describes at the time. */
export async function startIdentityProvider(
  redirectUri: string,
  { method = 'client_secret_basic', inIdToken = false } = {},
) {
  const identity = { email: '', email_verified: true as unknown }
  const server = await serveOnLoopback(async (request, response) => {
    if (!request.url.startsWith('/interaction/')) return provider.callback()(request, response)
    const grant = new provider.Grant({ accountId: 'someone', clientId: CLIENT.client_id })
    grant.addOIDCScope('openid email')
    const result = { login: { accountId: 'someone' }, consent: { grantId: await grant.save() } }
    await provider.interactionFinished(request, response, result)
  })
  const issuer = new URL(server.url).origin
  const provider = new Provider(issuer, {
    clients: [{ ...CLIENT, redirect_uris: [redirectUri], token_endpoint_auth_method: method }],
    clientAuthMethods: [method],
    jwks: { keys: [KEY] },
    claims: { email: ['email', 'email_verified'] },
    conformIdTokenClaims: !inIdToken,
    features: { devInteractions: { enabled: false } },
    pkce: { required: () => true },
    ttl: { Interaction: 60, Session: 60, Grant: 60, AccessToken: 60, IdToken: 60 },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...identity }) }),
  })
  return { issuer, identity, stop: server.stop }
}
