/** The program of the thread that reads large messages. The build puts it into the bundle as text. */
import { type MessagePort, parentPort } from 'node:worker_threads'
import { readAndFingerprint, type Unread } from './reading.ts'

const port = parentPort as MessagePort

port.on('message', (unread: Unread) => {
  const { bytes } = unread
  const reading = readAndFingerprint(unread)
  port.postMessage(reading, reading.tape ? [bytes.buffer, reading.tape.buffer as ArrayBuffer] : [bytes.buffer])
})
