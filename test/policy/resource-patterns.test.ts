import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { resourceMatcher, templateMatcher } from '../../src/policy/resource-patterns.ts'

describe('resourceMatcher', () => {
  test.each([
    ['demo://x/a', 'demo://x/a'],
    ['demo://x/*', 'demo://x/a/b.txt?rev=2#top'],
    ['demo://x/*', 'DEMO://x/a'],
    ['demo://x/*', 'demo://x/group%2Fproject'],
    ['demo://x/*', 'demo://x/https://example.com/a'],
    ['demo://x/*', 'demo://x/v1..v2/.hidden/50% off'],
    ['demo://x/*/data', 'demo://x/1/2/data'],
    ['demo://x/find?q=*', 'demo://x/find?q=a/b'],
    ['demo://*', 'demo://x/a'],
    ['demo:*', 'demo://x/a'],
    ['urn:isbn:*', 'urn:isbn:123'],
    ['file://*', 'file:///etc/hosts'],
    ['file:///my notes/*', 'file:///my%20notes/a'],
    ['file:///caf%c3%a9/*', 'file:///café/a'],
    ['file:///data/*.txt', 'file:///d%61ta/a.txt'],
    ['https://*.example.com/*', 'HTTPS://Docs.EXAMPLE.com/a'],
    ['postgres://*', 'postgres://me@db/orders'],
    ['postgres://me@db/*', 'postgres://me@db/orders'],
    ['file:///C:\\notes.txt', 'file:///C:\\notes.txt'],
    ['*', 'file:///a/../b'],
  ])('%s permits %s', (pattern, uri) => {
    expect(resourceMatcher(['other://*', pattern])(uri)).toBe(true)
  })

  test.each([
    '../secret',
    'a/../../secret',
    '..',
    './a',
    '%2e%2e/secret',
    '.%2E/secret',
    '..%2fsecret',
    '%252e%252e/secret',
    '%%32%65%%32%65/secret',
    '%u002e%u002e/secret',
    '%c0%ae%c0%ae/secret',
    '..\\secret',
    '..%5csecret',
    '.\t./secret',
    '.\n./secret',
    '.. /secret',
    '..;/secret',
    '..?',
    '．．／secret',
    'a%00.txt',
    '/etc/passwd',
    '%2Fetc/passwd',
    'read?path=../secret',
    'a#/../../secret',
    'a ',
    'a'.repeat(9000),
  ])('file:///data/* does not permit file:///data/ followed by %j', (rest) => {
    expect(resourceMatcher(['file:///data/*'])(`file:///data/${rest}`)).toBe(false)
  })

  test.each([
    ['demo://x/a', 'demo://x/ab'],
    ['demo://x/a', 'demo://x/a?other'],
    ['demo://x/a.c', 'demo://x/abc'],
    ['demo://x/a%2A', 'demo://x/ab'],
    ['demo://x/ab*ba', 'demo://x/aba'],
    ['demo://x/public/*', 'demo://x/public%2Fsecret'],
    ['demo://alice/*', 'demo://Alice/a'],
    ['file:///data/*', 'file:///DATA/a'],
    ['file:///data/*', 'file:///data-evil/a'],
    ['file:///data/*', 'file://host/data/a'],
    ['file:///data/*.txt', 'file:///data/key.pem?.txt'],
    ['file:///data/*.txt', 'file:///data/key.pem#.txt'],
    ['file:///data/*.txt', 'file:///data/key.pem%23.txt'],
    ['file:///*/public/*', 'file:///secret?/public/a'],
    ['https://*.example.com/*', 'https://evil.test/.example.com/a'],
    ['https://*.example.com/*', 'https://evil.test?.example.com/a'],
    ['https://*.example.com/*', 'https://evil.test#.example.com/a'],
    ['https://*.example.com/*', 'https://evil.test%2f.example.com/a'],
    ['https://*.example.com/*', 'https://evil.test\\.example.com/a'],
    ['https://*.example.com/*', 'https://evil.test@a.example.com/a'],
    ['https://example.com:*', 'https://example.com:1@evil.test/'],
    ['https://me@*.example.com/*', 'https://me@evil.test@a.example.com/'],
    ['https://*/docs/*', 'https:///docs/secret'],
    ['*://docs/*', 'https://evil.test/://docs/a'],
  ])('%s does not permit %s', (pattern, uri) => {
    expect(resourceMatcher([pattern])(uri)).toBe(false)
  })

  test('an empty list permits nothing', () => {
    expect(resourceMatcher([])('demo://x')).toBe(false)
  })

  test('a pattern of many wildcards does not backtrack', () => {
    expect(resourceMatcher([`demo://x/${'*a'.repeat(40)}*b`])(`demo://x/${'a'.repeat(8000)}`)).toBe(false)
  })

  test('whatever is permitted under a folder is still under it once a URL parser has read it', () => {
    const permits = resourceMatcher(['file:///data/*'])
    const piece = fc.constantFrom('..', '.', '/', '/', '\\', '%2e', '%2f', '%5c', '%25', '\t', ' ', '?', '#', 'a', ':')
    const property = fc.property(fc.array(piece, { maxLength: 8 }), (pieces) => {
      const uri = `file:///data/${pieces.join('')}`
      fc.pre(permits(uri))
      for (const text of [uri, decodeURIComponent(uri)]) expect(new URL(text).pathname).toMatch(/^\/data\//)
    })
    fc.assert(property, { seed: 1, numRuns: 3000 })
  })
})

describe('templateMatcher', () => {
  test.each([
    ['demo://x/*', 'demo://x/{id}', true],
    ['demo://x/7', 'demo://x/{id}', true],
    ['demo://x/7', 'demo://x/7', true],
    ['demo://*', 'DEMO://x/{id}/data', true],
    ['demo://x/a/*', 'demo://{host}/{kind}/{id}', true],
    ['demo://x/*.txt', 'demo://x/{name}{?rev}', true],
    ['demo://x/a/b', 'demo://x{/segments*}', true],
    ['file:///data/*', 'file:///{+path}', true],
    ['https://*.example.com/*', 'https://{host}/a', true],
    ['*', 'demo://{id}', true],
    ['demo://x/*', 'demo://y/{id}', false],
    ['demo://x/public/*', 'demo://x/{id}', false],
    ['demo://x/*.txt', 'demo://x/{name}.pem', false],
    ['demo://x/*', 'demo://x/../{id}', false],
    ['https://*.example.com/*', 'https://evil.test/{a}.example.com/b', false],
    ['demo://x/*', `demo://x/${'{a}'.repeat(33)}`, false],
  ])('under %s, %s is shown: %s', (pattern, template, shown) => {
    expect(templateMatcher([pattern])(template)).toBe(shown)
  })
})
