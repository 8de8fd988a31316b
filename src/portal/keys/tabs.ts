export const KEY_TABS: [page: string, label: string][] = [
  ['keys', 'Keys'],
  ['policies', 'Policies'],
  ['mandates', 'Mandates'],
]
