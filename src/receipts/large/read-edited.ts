import { editedBuffer } from '../../wire/edited-bytes.ts'
import { type JsonNode, readJson } from '../../wire/json.ts'
import type { Edit } from '../../wire/splice.ts'
import { LARGE_BYTES, readLarge } from './read-large.ts'

/** Reads a message again with these edits: a large one on the reading thread, which fingerprints it too. */
export function readEdited({ source }: JsonNode, edits: Edit[], owner: string): JsonNode | Promise<JsonNode> {
  const bytes = editedBuffer(source, edits)
  // The thread takes the bytes away, so it is never given the source itself.
  return bytes.length < LARGE_BYTES
    ? readJson(bytes)
    : readLarge(bytes.buffer === source.buffer ? Buffer.from(bytes) : bytes, owner)
}
