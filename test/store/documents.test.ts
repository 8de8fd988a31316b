import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { rotateMasterKey } from '../../src/store/upkeep/rotation.ts'
import { storedBytes } from '../support/home.ts'
import { newHome } from './fixture.ts'

const NOTES = { name: 'notes' }

test('documents are listed by prefix in pages, apart from other collections, and not after they expire', async () => {
  const store = await newHome().open()
  const notes = store.documents(NOTES)
  for (const key of ['a:2', 'a:1', 'a:é', 'A:1', 'a%', 'b:1']) await notes.put(key, { key })
  await notes.put('a:0', 'gone', { expiresAt: Date.now() - 1 })
  await store.documents({ name: 'other' }).put('a:3', 3)
  const keys = async (page) => (await notes.list(page)).map(({ key }) => key)
  expect(await keys({ prefix: 'a:', limit: 2 })).toEqual(['a:1', 'a:2'])
  expect(await keys({ prefix: 'a:', after: 'a:2' })).toEqual(['a:é'])
  expect([await notes.get('a:0'), await notes.count('a:'), await notes.deleteAll('a:')]).toEqual([undefined, 3, 3])
  expect(await keys({})).toEqual(['A:1', 'a%', 'b:1'])
})

test('any text comes back as it went in', async () => {
  const notes = (await newHome().open()).documents(NOTES)
  const odd = ['é😀', "'?$1\\", '\uffff0', 'a\0b']
  for (const text of odd) await notes.put(text, `${text}\ud800`)
  expect(await notes.getMany(odd)).toEqual(new Map(odd.map((text) => [text, `${text}\ud800`])))
})

test('across processes, no update is lost and a document is taken once', async () => {
  const { open } = newHome()
  const both = [(await open()).documents<number>(NOTES), (await open()).documents<number>(NOTES)]
  await Promise.all(Array.from({ length: 20 }, (_, index) => both[index % 2].update('n', (n = 0) => n + 1)))
  expect((await Promise.all([...both, ...both].map((notes) => notes.take('n')))).filter(Boolean)).toEqual([20])
})

test('no part of a change runs while another process is in one', async () => {
  const { open } = newHome()
  const steps = []
  const work = async () => {
    steps.push('in')
    await sleep(30)
    steps.push('out')
  }
  await Promise.all([await open(), await open()].map((store) => store.change(work)))
  expect(steps).toEqual(['in', 'out', 'in', 'out'])
})

test('only a collection that asks for it moves the revision', async () => {
  const { open } = newHome()
  const [writer, reader] = [await open(), await open()]
  const before = await reader.freshRevision()
  await writer.documents(NOTES).put('a', 1)
  expect(writer.revision()).toBe(before)
  await writer.documents({ name: 'rules', movesRevision: true }).put('a', 1)
  expect(writer.revision()).toBeGreaterThan(before)
  await expect.poll(() => reader.freshRevision()).toBe(writer.revision())
})

test('sealed documents are never in the clear, and every process reads them all through rotations', async () => {
  const { home, open } = newHome()
  const [rotating, reading] = [await open(), await open()]
  const tokens = reading.documents({ name: 'tokens', sealed: true })
  await tokens.put('a', 'a-very-private-value')
  expect(storedBytes(home.path).includes('a-very-private-value')).toBe(false)

  let isRotating = true
  const rotations = async () => {
    for (let count = 0; count < 8; count++) await rotateMasterKey(rotating, 'test')
    isRotating = false
  }
  const reads = async () => {
    while (isRotating) {
      expect(await tokens.get('a')).toBe('a-very-private-value')
      await (await open()).close()
      await new Promise((resolve) => setImmediate(resolve))
    }
  }
  await Promise.all([rotations(), reads()])
})

test('a change is seen by nobody else before its commit, and one that throws leaves nothing', async () => {
  const outer = await newHome().open()
  const event = { kind: 'admin', action: 'test', actor: 'test' } as const
  const failed = outer.change(async ({ store, record }) => {
    await store.change(({ store }) => store.documents(NOTES).put('a', 1))
    await record(event)
    expect([await store.documents(NOTES).get('a'), await outer.documents(NOTES).get('a')]).toEqual([1, undefined])
    throw new Error('no')
  })
  await expect(failed).rejects.toThrow(/^no$/)
  await outer.ledger.record(event)
  expect(await outer.documents(NOTES).get('a')).toBeUndefined()
  expect(await outer.records.list({})).toMatchObject([{ seq: 1, prev: '0'.repeat(64) }])
})
