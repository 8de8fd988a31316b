/** One line of printable ASCII. */
export const HEADER_VALUE: RegExp = /^[\t\x20-\x7e]+$/

export const hasAuthScheme = (value: string): boolean => /^\S+ +\S/.test(value)

/** The value of an `Authorization` header, from what a person gave: a bare token is a bearer token. */
export const withAuthScheme = (secret: string): string => (hasAuthScheme(secret) ? secret : `Bearer ${secret}`)
