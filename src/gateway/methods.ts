/** How the gateway treats each method that it passes. Any other is refused, tasks among them. */
export type MethodKind = 'call' | 'read' | 'list' | 'opening' | 'subscription' | 'plain' | 'notification'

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
  ['ping', 'plain'],
  ['logging/setLevel', 'plain'],
  ['notifications/initialized', 'notification'],
  ['notifications/progress', 'notification'],
  ['notifications/cancelled', 'notification'],
  ['notifications/roots/list_changed', 'notification'],
])

export const methodKind = (method: string): MethodKind | undefined => KINDS.get(method)
