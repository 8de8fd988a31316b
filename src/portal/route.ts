import { useLayoutEffect, useState } from 'preact/hooks'
import { withQuery } from './api.ts'

/** From a fragment such as `#/keys?id=key_1`. */
export interface Route {
  page: string
  params: Record<string, string>
}

export const linkTo = (page: string, params: Parameters<typeof withQuery>[1] = {}): string =>
  withQuery(`#/${page}`, params)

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
