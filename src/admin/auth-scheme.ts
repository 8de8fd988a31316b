/** One line of printable ASCII. */
export const HEADER_VALUE: RegExp = /^[\t\x20-\x7e]+$/

/** The value of an `Authorization` header, from what a person gave: a bare token is a bearer token. */
export const withAuthScheme = (secret: string): string => (/^\S+ +\S/.test(secret) ? secret : `Bearer ${secret}`)
