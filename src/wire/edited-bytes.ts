import { type Edit, editedParts } from './splice.ts'

const asBuffer = (part: Uint8Array | string): Buffer =>
  typeof part === 'string' ? Buffer.from(part) : (part as Buffer)

/** The edited document as buffers to write in turn. The source must be a Buffer. */
export const editedBuffers = (source: Uint8Array, edits: Edit[]): Buffer[] => editedParts(source, edits).map(asBuffer)

export const editedBuffer = (source: Uint8Array, edits: Edit[]): Buffer =>
  edits.length === 0 ? asBuffer(source) : Buffer.concat(editedBuffers(source, edits))
