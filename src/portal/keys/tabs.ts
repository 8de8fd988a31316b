import { useMe } from '../me.ts'
import type { PageLink } from '../ui/page.tsx'

/** Someone who is alone on a gateway has no tab for people. */
export function useKeyTabs(): PageLink[] | undefined {
  const { readsAll, has_people } = useMe()
  const tabs: PageLink[] = [
    ['keys', 'Keys'],
    ['policies', 'Policies'],
    ['mandates', 'Mandates'],
  ]
  if (has_people) tabs.push(['people', 'People'])
  return readsAll ? tabs : undefined
}
