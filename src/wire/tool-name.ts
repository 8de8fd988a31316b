export const MAX_NAME_BYTES = 256
/** A server may trim a name or cut it at a control character, and so run a tool that the rules were not asked about. */
export const SECOND_READING: RegExp = /^\s|\s$|[\p{Cc}\p{Cs}]/u

export const isCallableName = (name: string): boolean =>
  name !== '' &&
  !SECOND_READING.test(name) &&
  (name.length <= MAX_NAME_BYTES / 3 || Buffer.byteLength(name) <= MAX_NAME_BYTES)
