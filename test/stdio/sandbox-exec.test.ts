import { expect, test } from 'vitest'
import { sandboxExecWords } from '../../src/sandbox/hide-home.ts'

test('the macOS profile denies the home, the keys and the moving of their folders, and holds no path', () => {
  const home = '/Users/a") (allow default/.sablegw'
  const [, , profile, ...parameters] = sandboxExecWords({ folders: [home], files: ['/keys/master'] })
  const paths = Object.fromEntries(parameters.filter((word) => word !== '-D').map((word) => word.split('=')))
  const rules = [...profile.matchAll(/\(deny ([^(]+) \((\w+) \(param "(\w+)"\)\)\)/g)]
  expect(rules.map(([, operations, filter, name]) => [operations, filter, paths[name]])).toEqual([
    ['file-read* file-write*', 'subpath', home],
    ['file-read* file-write*', 'prefix', '/keys/master'],
    ...['/Users/a") (allow default', '/Users', '/keys'].map((folder) => ['file-write-unlink', 'literal', folder]),
  ])
  expect(profile).not.toContain('/')
})
