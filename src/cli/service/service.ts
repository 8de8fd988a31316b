import { resolve } from 'node:path'
import { type Command, command } from '../frame/command.ts'
import { warned } from '../rules/describe.ts'
import { serve } from '../serve/serve.ts'
import { installService, uninstallService } from './install.ts'

const SERVE_FLAGS = serve.args ?? {}

export const install: Command = command({
  args: SERVE_FLAGS,
  async run({ args, admin, show }) {
    const words = Object.entries(SERVE_FLAGS).flatMap(([name, { type, valueHint }]) =>
      [args[name] ?? []].flat().map((value) => {
        if (type === 'boolean') return value ? `--${name}` : `--no-${name}`
        return `--${name}=${valueHint === 'FILE' ? resolve(value) : value}`
      }),
    )
    const installed = await installService((await admin()).store, words)
    show(
      installed,
      ({ file, logs }) => `The gateway is running, and ${file} starts it at each login.\nIts log: ${logs}`,
    )
  },
})

export const uninstall: Command = command({
  async run({ show }) {
    show(warned(uninstallService()), ({ file, removed }) =>
      removed ? `Removed ${file}. The home stays.` : 'No service is installed.',
    )
  },
})
