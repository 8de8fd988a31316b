import { chmodSync, existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { launchd, systemd } from '../../src/cli/service/definitions.ts'
import { TempUser } from '../import/user.ts'

const service = {
  command: ['/a b/sablegw', '--home', '/100%/$x/<"&>'],
  env: { PATH: '/a b' },
  envFile: '/h/service.env',
  logFile: '/h/log',
}

test('paths stay text in both definitions', () => {
  expect(systemd().definition(service)).toContain(
    'ExecStart="/a b/sablegw" "--home" "/100%%/$$x/<\\"&>"\nEnvironment="PATH=/a b"\n',
  )
  expect(launchd().definition(service)).toContain('<string>/100%/$x/&#60;"&#38;&#62;</string>')
})

test.runIf(process.platform === 'linux')(
  'install waits for the gateway that systemd starts, and uninstall removes the unit',
  async () => {
    const home = new TempUser()
    onTestFinished(() => home.remove())
    const systemctl = home.write('bin/systemctl', '#!/bin/sh\necho "$@" >> "$HOME/asked"\n')
    chmodSync(systemctl, 0o755)
    const options = { env: { PATH: dirname(systemctl) } }
    const unit = '.config/systemd/user/sablegw.service'
    expect(await home.run(['status'])).toMatchObject({ code: 1, stdout: expect.stringContaining('not running') })

    const installed = home.ok(['service', 'install', '--port', '9000', '--tls-cert', 'c.pem'], options)
    await expect
      .poll(() => home.read('asked'), { timeout: 10_000 })
      .toBe('--user daemon-reload\n--user enable --now sablegw.service\n')
    await home.serve()
    await installed
    expect(home.read(unit)).toContain(
      `"serve" "--home" "${home.path}" "--port=9000" "--tls-cert=${join(home.folder, 'c.pem')}"`,
    )

    await home.ok(['service', 'uninstall'], options)
    expect([existsSync(join(home.user, unit)), home.read('asked')]).toEqual([
      false,
      expect.stringContaining('disable --now'),
    ])
  },
  30_000,
)
