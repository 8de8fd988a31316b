export const ACTIVITY_TABS: [page: string, label: string][] = [
  ['activity', 'Activity'],
  ['runs', 'Runs'],
]
