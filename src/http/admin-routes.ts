import { approveCall, denyCall, listApprovals, showApproval } from '../admin/approvals/operations.ts'
import { editApprovalSettings, showApprovalSettings } from '../admin/approvals/settings.ts'
import { listStandingApprovals, withdrawStandingApproval } from '../admin/approvals/standing.ts'
import { showKeyAccess } from '../admin/keys/access.ts'
import { listKeys } from '../admin/keys/list.ts'
import { createKey, editKey, resetKey, revokeKey, rotateKey, showKey } from '../admin/keys/operations.ts'
import { tryTool } from '../admin/keys/try-tool.ts'
import { setKillSwitch, showKillSwitch } from '../admin/kill-switch.ts'
import { listFilterChoices } from '../admin/ledger/names.ts'
import { showOverview } from '../admin/ledger/overview.ts'
import { listReceipts, showReceipt } from '../admin/ledger/receipts.ts'
import { listRuns } from '../admin/ledger/runs.ts'
import { usage } from '../admin/ledger/usage.ts'
import {
  createMandate,
  editMandate,
  listMandates,
  resetMandate,
  revokeMandate,
  showMandate,
} from '../admin/mandates/operations.ts'
import type { AnyOperation } from '../admin/operation.ts'
import { showMe } from '../admin/people/me.ts'
import { addPerson, editPerson, listPeople, removePerson, showPerson } from '../admin/people/operations.ts'
import { checkCall } from '../admin/policies/check.ts'
import { createPolicy, editPolicy, listPolicies, removePolicy, showPolicy } from '../admin/policies/operations.ts'
import { suggestPolicy } from '../admin/policies/suggest.ts'
import { acceptDefinitions } from '../admin/servers/accept.ts'
import { listAccounts, removeAccount, setAccount } from '../admin/servers/accounts.ts'
import { addServer } from '../admin/servers/add.ts'
import { editServer } from '../admin/servers/edit.ts'
import { beginLogin, finishLogin } from '../admin/servers/login.ts'
import { viewServerLog } from '../admin/servers/logs.ts'
import { removeServer } from '../admin/servers/remove.ts'
import { listServers, showServer } from '../admin/servers/show.ts'
import { testServer } from '../admin/servers/test.ts'
import { removeSso, setSso, showSso } from '../admin/sign-in/sso.ts'
import { readTail, startTail } from '../admin/tail.ts'
import { downloadExport } from './export-download.ts'

type AdminRoute = readonly [method: 'GET' | 'POST' | 'PATCH' | 'DELETE', path: string, operation: AnyOperation]

/**
 * An operation's input is the path's parameters, with the JSON body of a POST or PATCH, or else the query.
 * The first row that matches is used.
 */
export const ADMIN_ROUTES = [
  ['POST', '/v1/mcp-servers', addServer],
  ['GET', '/v1/mcp-servers', listServers],
  ['GET', '/v1/mcp-servers/:id', showServer],
  ['PATCH', '/v1/mcp-servers/:id', editServer],
  ['DELETE', '/v1/mcp-servers/:id', removeServer],
  ['GET', '/v1/mcp-servers/:id/logs', viewServerLog],
  ['POST', '/v1/mcp-servers/:id/test', testServer],
  ['POST', '/v1/mcp-servers/:id/accept', acceptDefinitions],
  ['POST', '/v1/mcp-servers/:id/login', beginLogin],
  ['POST', '/v1/logins', finishLogin],
  ['GET', '/v1/accounts', listAccounts],
  ['POST', '/v1/mcp-servers/:id/account', setAccount],
  ['DELETE', '/v1/mcp-servers/:id/account', removeAccount],

  ['POST', '/v1/keys', createKey],
  ['GET', '/v1/keys', listKeys],
  ['GET', '/v1/keys/:id', showKey],
  ['PATCH', '/v1/keys/:id', editKey],
  ['DELETE', '/v1/keys/:id', revokeKey],
  ['GET', '/v1/keys/:id/access', showKeyAccess],
  ['POST', '/v1/keys/:id/call', tryTool],
  ['POST', '/v1/keys/:id/reset', resetKey],
  ['POST', '/v1/keys/:id/rotate', rotateKey],

  ['POST', '/v1/policies', createPolicy],
  ['GET', '/v1/policies', listPolicies],
  ['POST', '/v1/policies/check', checkCall],
  ['POST', '/v1/policies/suggest', suggestPolicy],
  ['GET', '/v1/policies/:id', showPolicy],
  ['PATCH', '/v1/policies/:id', editPolicy],
  ['DELETE', '/v1/policies/:id', removePolicy],

  ['POST', '/v1/mandates', createMandate],
  ['GET', '/v1/mandates', listMandates],
  ['GET', '/v1/mandates/:id', showMandate],
  ['PATCH', '/v1/mandates/:id', editMandate],
  ['DELETE', '/v1/mandates/:id', revokeMandate],
  ['POST', '/v1/mandates/:id/reset', resetMandate],

  ['GET', '/v1/approvals', listApprovals],
  ['GET', '/v1/approvals/settings', showApprovalSettings],
  ['PATCH', '/v1/approvals/settings', editApprovalSettings],
  ['GET', '/v1/approvals/standing', listStandingApprovals],
  ['DELETE', '/v1/approvals/standing/:id', withdrawStandingApproval],
  ['GET', '/v1/approvals/:id', showApproval],
  ['POST', '/v1/approvals/:id/approve', approveCall],
  ['POST', '/v1/approvals/:id/deny', denyCall],

  ['GET', '/v1/overview', showOverview],
  ['GET', '/v1/usage', usage],
  ['GET', '/v1/receipts', listReceipts],
  ['GET', '/v1/receipts/export', downloadExport],
  ['POST', '/v1/tail', startTail],
  ['GET', '/v1/tail/:id', readTail],
  ['GET', '/v1/runs', listRuns],
  ['GET', '/v1/receipts/choices', listFilterChoices],
  ['GET', '/v1/receipts/:id', showReceipt],

  ['GET', '/v1/me', showMe],
  ['POST', '/v1/people', addPerson],
  ['GET', '/v1/people', listPeople],
  ['GET', '/v1/people/:id', showPerson],
  ['PATCH', '/v1/people/:id', editPerson],
  ['DELETE', '/v1/people/:id', removePerson],
  ['GET', '/v1/sso', showSso],
  ['POST', '/v1/sso', setSso],
  ['DELETE', '/v1/sso', removeSso],

  ['GET', '/v1/kill-switch', showKillSwitch],
  ['POST', '/v1/kill-switch', setKillSwitch],
] as const satisfies AdminRoute[]
