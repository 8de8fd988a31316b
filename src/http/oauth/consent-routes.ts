/** What the portal's consent page asks. Each needs a sign-in, and the cookie of the browser that the client opened. */
import type { Context, Hono } from 'hono'
import type Provider from 'oidc-provider'
import type { Client, Interaction } from 'oidc-provider'
import { change } from '../../admin/change.ts'
import type { Admin } from '../../admin/operation.ts'
import { type ClientRequest, describeConsent, grantConsent } from '../../admin/sign-in/consent.ts'
import { mcpPathOf, OAUTH_SCOPE } from '../../gateway/keys/access-tokens.ts'
import { Problem } from '../../problem.ts'
import type { Store } from '../../store/store.ts'
import { authenticateAdmin } from '../admin-auth.ts'
import { type NodeEnv, readBody } from '../request-input.ts'
import type { ProviderFor } from './routes.ts'

interface Pending {
  admin: Admin
  provider: Provider
  interaction: Interaction
  client: Client
  request: ClientRequest
}

const GONE = new Problem(
  'not_found',
  'This request has expired, was answered, or was started in another browser. Connect again from the client.',
)

export function addConsentRoutes(app: Hono<NodeEnv>, store: Store, providerFor: ProviderFor): void {
  async function pending(c: Context<NodeEnv>): Promise<Pending> {
    const admin = await authenticateAdmin(c, store)
    const provider = await providerFor(c.env.incoming)
    const interaction = await provider.interactionDetails(c.env.incoming, c.env.outgoing).catch((error: Error) => {
      throw error.name === 'SessionNotFound' ? GONE : error
    })
    const { client_id, redirect_uri, resource } = interaction.params as Record<string, string>
    const client = await provider.Client.find(client_id as string)
    if (!client || interaction.result || interaction.uid !== c.req.param('id')) throw GONE
    const request = {
      client_id: client.clientId,
      client_name: client.clientName ?? null,
      redirect_uri: redirect_uri as string,
      path: mcpPathOf(resource as string) as string,
    }
    return { admin, provider, interaction, client, request }
  }

  async function finish(c: Context, interaction: Interaction, result: Interaction['result']): Promise<Response> {
    await Object.assign(interaction, { result }).persist()
    return c.json({ redirect_to: interaction.returnTo })
  }

  app.get('/v1/consents/:id', async (c) => {
    const query = new URLSearchParams({ id: c.req.param('id') })
    return c.redirect(`${await store.settings.get('public_url')}/#/consent?${query}`)
  })

  app.get('/v1/consents/:id/request', async (c) => {
    const { admin, request } = await pending(c)
    return c.json(await describeConsent(admin, request))
  })

  app.post('/v1/consents/:id/allow', async (c) => {
    const { admin, provider, interaction, client, request } = await pending(c)
    const choices = (await readBody(c)).value()
    const { answerOnce, keepClient } = await import('./storage.ts')
    const keyId = await change(admin, async (changing) => {
      await answerOnce(changing.store, interaction)
      await keepClient(changing.store, client)
      return grantConsent(changing, request, choices)
    })
    const grant = Object.assign(new provider.Grant({ accountId: keyId, clientId: request.client_id }), { jti: keyId })
    grant.addOIDCScope(interaction.params.scope as string)
    grant.addResourceScope(interaction.params.resource as string, OAUTH_SCOPE)
    await grant.save()
    return finish(c, interaction, { login: { accountId: keyId, remember: false }, consent: { grantId: keyId } })
  })

  app.post('/v1/consents/:id/deny', async (c) => {
    const { interaction } = await pending(c)
    return finish(c, interaction, { error: 'access_denied', error_description: 'The person did not allow it.' })
  })
}
