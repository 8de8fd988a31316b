import { useLayoutEffect, useState } from 'preact/hooks'
import { type QueryFields, withQuery } from './api.ts'

/** From a fragment such as `#/keys?id=key_1`. */
export interface Route {
  page: string
  params: Record<string, string>
}

export const linkTo = (page: string, params: QueryFields = {}): string => withQuery(`#/${page}`, params)

export const goTo = (...target: Parameters<typeof linkTo>): void => location.assign(linkTo(...target))

export function useRoute(): Route {
  const [hash, setHash] = useState(location.hash)
  useLayoutEffect(() => {
    const follow = (): void => setHash(location.hash)
    addEventListener('hashchange', follow)
    return () => removeEventListener('hashchange', follow)
  }, [])
  const [, page = '', query] = /^#\/([^?]*)\??(.*)/.exec(hash) ?? []
  return { page, params: Object.fromEntries(new URLSearchParams(query)) }
}

const WANTED_ITEM = 'sablegw-wanted'

/** Signing in leaves the page that someone came for, such as an approval. This tab goes back to it afterwards. */
export function keepWantedPage(): void {
  if (location.hash.startsWith('#/')) sessionStorage.setItem(WANTED_ITEM, location.hash)
}

export function takeWantedPage(): string {
  const wanted = sessionStorage.getItem(WANTED_ITEM)
  sessionStorage.removeItem(WANTED_ITEM)
  return wanted ?? '#/'
}
