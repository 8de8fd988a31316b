import { CookieJar } from 'tough-cookie'

/** As much of a browser as signing in needs: cookies by their paths, and redirects one at a time. */
export class Browser {
  readonly #jar = new CookieJar()

  async fetch(url: string | URL, init: RequestInit = {}) {
    const cookie = await this.#jar.getCookieString(String(url))
    const response = await fetch(url, { ...init, redirect: 'manual', headers: { cookie, ...init.headers } })
    for (const line of response.headers.getSetCookie()) await this.#jar.setCookie(line, String(url))
    return response
  }

  /** Where this address sends the browser. */
  async next(url: string | URL) {
    const response = await this.fetch(url)
    const location = response.headers.get('location')
    if (!location) throw new Error(`${url} answered ${response.status}: ${await response.text()}`)
    return new URL(location, url)
  }
}
