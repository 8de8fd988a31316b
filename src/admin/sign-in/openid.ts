/** The gateway as a client of an OpenID Connect provider. This file loads only where there is one. */

import * as client from 'openid-client'
import { Problem } from '../../problem.ts'
import { causeOf } from '../../upstream/failures.ts'
import { FetchFailed, fetchThroughGuard } from '../../upstream/oauth/guarded-fetch.ts'

export interface SsoSettings {
  issuer: string
  client_id: string
  client_secret?: string
}

/** What ties the provider's answer to the browser that was sent there. */
export interface Attempt {
  state: string
  nonce: string
  verifier: string
}

/** The provider's own text is left out, since it may repeat what was sent. */
function failure(doing: string, error: unknown): Problem {
  const unreachable =
    error instanceof FetchFailed && `${error.host} cannot be reached: ${causeOf(error.cause as Error)}`
  const { message, error: code } = error as Error & { error?: unknown }
  const cause = typeof code === 'string' && /^\w{1,40}$/.test(code) ? code : message.replace(/\.$/, '')
  return new Problem('upstream_failed', `Cannot ${doing}: ${unreachable || cause}.`)
}

/** The secret goes in the header, as the specification has it, unless the provider says that it takes it only in the body. */
function authentication(secret: string | undefined): client.ClientAuth {
  if (secret === undefined) return client.None()
  return (server, ...request) => {
    const takesHeader = server.token_endpoint_auth_methods_supported?.includes('client_secret_basic') ?? true
    return (takesHeader ? client.ClientSecretBasic(secret) : client.ClientSecretPost(secret))(server, ...request)
  }
}

export function discover({ issuer, client_id, client_secret }: SsoSettings): Promise<client.Configuration> {
  return client
    .discovery(new URL(issuer), client_id, undefined, authentication(client_secret), {
      // An admin chose the provider, and it is often on the team's own network.
      [client.customFetch]: fetchThroughGuard({ allowPrivate: true }) as client.CustomFetch,
      execute: [
        client.enableNonRepudiationChecks,
        ...(issuer.startsWith('http:') ? [client.allowInsecureRequests] : []),
      ],
    })
    .catch((error) => Promise.reject(failure(`read the discovery document of ${issuer}`, error)))
}

export async function beginSignIn(
  provider: client.Configuration,
  redirectUri: string,
): Promise<Attempt & { url: URL }> {
  const [state, nonce, verifier] = [client.randomState(), client.randomNonce(), client.randomPKCECodeVerifier()]
  const url = client.buildAuthorizationUrl(provider, {
    redirect_uri: redirectUri,
    scope: 'openid email',
    state,
    nonce,
    code_challenge: await client.calculatePKCECodeChallenge(verifier),
    code_challenge_method: 'S256',
  })
  return { url, state, nonce, verifier }
}

/** The address that the provider vouches for, or undefined if it vouches for none. */
export async function verifiedEmail(
  provider: client.Configuration,
  callback: URL,
  attempt: Attempt,
): Promise<string | undefined> {
  try {
    const checks = { expectedState: attempt.state, expectedNonce: attempt.nonce, pkceCodeVerifier: attempt.verifier }
    const tokens = await client.authorizationCodeGrant(provider, callback, checks)
    const identity = tokens.claims() as client.IDToken
    const isWhole = 'email_verified' in identity || !provider.serverMetadata().userinfo_endpoint
    const { email, email_verified } = isWhole
      ? identity
      : await client.fetchUserInfo(provider, tokens.access_token, identity.sub)
    // Some providers send the word in place of the value.
    return typeof email === 'string' && (email_verified === true || email_verified === 'true') ? email : undefined
  } catch (error) {
    throw failure('finish a sign-in with the provider', error)
  }
}
