/** What each route answers. build/answer-schemas.js turns this type into the OpenAPI document's response schemas. */
import type { delegateKey } from '../admin/keys/delegate.ts'
import type { creditOf } from '../gateway/keys/credit.ts'
import type { verifyReceipt } from '../receipts/verify/verify.ts'
import type { Store } from '../store/store.ts'
import type { ADMIN_ROUTES } from './admin-routes.ts'

type Answer<Work extends (...args: never[]) => unknown> = Exclude<Awaited<ReturnType<Work>>, Response>

export type Answers = {
  [Route in (typeof ADMIN_ROUTES)[number] as `${Route[0]} ${Route[1]}`]: Answer<Route[2]>
} & {
  'POST /v1/keys/delegate': Answer<typeof delegateKey>
  'GET /v1/credit': Answer<typeof creditOf>
  'GET /v1/sign-in': { sso_url: string | null; has_people: boolean }
  'POST /v1/sign-in': { csrf_token: string }
  'POST /v1/sign-out': { signed_out: true }
  'POST /v1/receipts/verify': Answer<typeof verifyReceipt>
  'GET /v1/receipts/signers': { data: Answer<Store['signers']['list']> }
  'GET /healthz': { status: 'ok' }
}
