/** The program of the thread that reads large messages. The build puts it into the bundle as text. */
import { type MessagePort, parentPort } from 'node:worker_threads'
import { readAndFingerprint } from './reading.ts'

const port = parentPort as MessagePort

port.on('message', (bytes: Uint8Array<ArrayBuffer>) => {
  const reading = readAndFingerprint(bytes)
  port.postMessage(reading, reading.tape ? [bytes.buffer, reading.tape.buffer as ArrayBuffer] : [bytes.buffer])
})
