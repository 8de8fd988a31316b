const MAX_BYTES = 256
/** A server may trim a name or cut it at a control character, and so run a tool that the rules were not asked about. */
const SECOND_READING = /^\s|\s$|[\p{Cc}\p{Cs}]/u

export const isCallableName = (name: string): boolean =>
  name !== '' && !SECOND_READING.test(name) && (name.length <= MAX_BYTES / 3 || Buffer.byteLength(name) <= MAX_BYTES)
