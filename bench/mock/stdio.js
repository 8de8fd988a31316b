// The mock upstream as a stdio server.
import { createInterface } from 'node:readline'
import { answerer } from './answers.js'

const answer = answerer(1)

createInterface({ input: process.stdin }).on('line', (line) => {
  const request = JSON.parse(line)
  if ('id' in request) process.stdout.write(`${answer(request).join('')}\n`)
})
