/** How the gateway treats each method that it passes. Any other is refused. */
export type MethodKind =
  | 'call'
  | 'read'
  | 'list'
  | 'opening'
  | 'subscription'
  | 'plain'
  | 'notification'
  | 'cancellation'
  | 'task'
  | 'taskList'

const KINDS = new Map<string, MethodKind>([
  ['tools/call', 'call'],
  ['resources/read', 'read'],
  ['prompts/get', 'read'],
  ['completion/complete', 'read'],
  ['tools/list', 'list'],
  ['prompts/list', 'list'],
  ['resources/list', 'list'],
  ['resources/templates/list', 'list'],
  ['initialize', 'opening'],
  ['server/discover', 'opening'],
  ['resources/subscribe', 'subscription'],
  ['resources/unsubscribe', 'subscription'],
  ['subscriptions/listen', 'subscription'],
  ['tasks/get', 'task'],
  ['tasks/result', 'task'],
  ['tasks/update', 'task'],
  ['tasks/cancel', 'task'],
  ['tasks/list', 'taskList'],
  ['ping', 'plain'],
  ['logging/setLevel', 'plain'],
  ['notifications/initialized', 'notification'],
  ['notifications/progress', 'notification'],
  ['notifications/cancelled', 'cancellation'],
  ['notifications/roots/list_changed', 'notification'],
  ['notifications/tasks/status', 'notification'],
])

const NOT_IN_MODERN = /^(resources\/(un)?subscribe|tasks\/(result|list))$/

export const methodKind = (method: string, isModern = false): MethodKind | undefined =>
  isModern && NOT_IN_MODERN.test(method) ? undefined : KINDS.get(method)

export const isNotification = (method: string): boolean => KINDS.has(method) && method.startsWith('notifications/')
