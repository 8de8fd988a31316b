import { execFileSync } from 'node:child_process'
import { chmodSync, existsSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, beforeEach, describe, expect, onTestFinished, test } from 'vitest'
import { shellQuote } from '../../src/admin/import/snippets.ts'
import { command } from '../../src/cli/frame/command.ts'
import { parseWords } from '../../src/cli/frame/parse.ts'
import { VERSION } from '../../src/version.ts'
import { COMMAND, TempHome } from '../support/cli.ts'

describe('reading words', () => {
  const sample = command({
    args: {
      name: { type: 'positional', description: '' },
      out: { type: 'string', alias: 'o', description: '' },
      tag: { type: 'string', multiple: true, description: '' },
      pin: { type: 'boolean', description: '', negativeDescription: 'off' },
      'no-hook': { type: 'boolean', description: '' },
    },
    async run() {},
  })
  const read = (line: string, takesRest = false) => parseWords({ ...sample, takesRest }, line.split(' ')).args

  test.each([
    ['a -o f --tag x --tag=y --pin', { name: 'a', out: 'f', tag: ['x', 'y'], pin: true }],
    ['--no-pin --out=--odd a', { name: 'a', out: '--odd', pin: false }],
    ['a --out --Zq3_x', { name: 'a', out: '--Zq3_x' }],
    ['-- --a', { name: '--a' }],
    ['--no-hook a', { name: 'a', 'no-hook': true }],
  ])('%s', (line, values) => expect(read(line)).toEqual(values))

  test.each([
    ['a --tags', 'There is no flag --tags (did you mean --tag?)'],
    ['a -x', 'There is no flag -x (it takes NAME --out --tag --pin --no-hook)'],
    ['a --token=secret', /^There is no flag --token \((?!.*secret)/],
    ['a --no-json', 'There is no flag --no-json'],
    ['a -o f --out g', '--out is given twice'],
    ['a --pin --no-pin', '--pin is given twice'],
    ['a --pin=false', '--pin takes no value'],
    ['a --out --pin', '--out needs a value'],
    ['a --out', '--out needs a value'],
    ['--pin', 'NAME is missing'],
    ['a secret', /^There are too many arguments \(it takes NAME\)$/],
    ['', 'NAME is empty'],
    ['a --home=', '--home is empty'],
  ])('%s is refused', (line, message) => expect(() => read(line)).toThrow(message))

  test("what follows -- is not the command's own", () => {
    expect(parseWords({ ...sample, takesRest: true }, ['a', '--', 'run', '--pin', '--']).rest).toEqual([
      'run',
      '--pin',
      '--',
    ])
    expect(read('a -- run --pin', true)).toEqual({ name: 'a' })
  })
})

describe('the program', () => {
  let home: TempHome
  beforeEach(() => {
    home = new TempHome()
  })
  afterEach(() => home.remove())

  test.each([
    ['--version', 0, 'stdout', VERSION],
    ['--help', 0, 'stdout', 'mandates'],
    ['help keys create', 0, 'stdout', '--budget'],
    ['keys', 2, 'stderr', 'revoke'],
    ['keys constructor', 2, 'stderr', 'There is no command "constructor" (use create, list,'],
    ['server list', 2, 'stderr', '(did you mean servers?); see "sablegw --help".'],
    ['servers add http://127.0.0.1/mcp demo --all-tools', 2, 'stderr', 'Give the name first'],
    ['servers import absent.json', 1, 'stderr', 'ENOENT: no such file or directory'],
    ['policies create p --arg-rules absent.json', 1, 'stderr', 'ENOENT: no such file or directory'],
    ['keys create a --budget lots', 2, 'stderr', '--budget takes dollars'],
  ])('%s exits %i, prints to %s alone and makes no home', async (line, code, stream, text) => {
    const outcome = await home.run(line.split(' '))
    expect(outcome).toEqual({ code, stdout: '', stderr: '', [stream]: expect.stringContaining(text) })
    expect(existsSync(home.path)).toBe(false)
  })

  test('a failure exits 1 with one line that cannot drive the terminal', async () => {
    await home.ok(['keys', 'list'])
    const outcome = await home.run(['keys', 'show', '\u001b[2J\nx'])
    expect(outcome).toEqual({ code: 1, stdout: '', stderr: 'There is no key "\\u001b[2J\\u000ax".\n' })
  })

  test('a key given in place of a name is not repeated', async () => {
    const { key } = await home.json(['keys', 'create', 'agent'])
    const outcome = await home.run(['keys', 'revoke', key])
    expect(outcome).toEqual({ code: 1, stdout: '', stderr: "That is a secret; give the key's name or id.\n" })
  })

  test('a shared folder is not made a home, and stays open', async () => {
    writeFileSync(join(home.folder, 'theirs'), '')
    chmodSync(home.folder, 0o1777)
    const outcome = await home.run(['keys', 'list', '--home', home.folder])
    expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining('is a shared folder') })
    expect(statSync(home.folder).mode & 0o7777).toBe(0o1777)
  })

  test('--home and --json may come first', async () => {
    const other = join(home.folder, 'keys')
    expect(JSON.parse((await home.ok(['--home', other, '--json', 'keys', 'list'])).stdout)).toEqual({ data: [] })
    expect([existsSync(other), existsSync(home.path)]).toEqual([true, false])
  })
})

test("bash's completion offers commands, flags and their choices", async () => {
  const home = new TempHome()
  onTestFinished(() => home.remove())
  const { stdout: script } = await home.ok(['completions', 'bash'])
  const lines = ['po', 'keys create a --bud', 'keys create a --flow ""']
  const tries = lines.map(
    (line) => `COMP_WORDS=(sablegw ${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _sablegw; echo "\${COMPREPLY[*]}"`,
  )
  const program = `sablegw() { ${COMMAND.map(shellQuote).join(' ')} "$@"; }`
  expect(execFileSync('bash', ['-c', [program, script, ...tries].join('\n')], { encoding: 'utf8' })).toBe(
    'policies portal\n--budget\napprove deny\n',
  )
})
