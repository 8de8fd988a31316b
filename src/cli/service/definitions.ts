/** How systemd and launchd are told to run the gateway for one user. */
import { homedir } from 'node:os'
import { join } from 'node:path'
import { configFolder } from '../../admin/import/clients/client.ts'

export interface Service {
  command: string[]
  /** Holds no secret: other programs can read the definition. */
  env: Record<string, string>
  /** Further variables, which may be secret. The file need not exist. */
  envFile: string
  logFile: string
}

export interface ServiceManager {
  file: string
  definition(service: Service): string
  /** Ends the service. It may fail, when none is running. */
  stop: string[]
  start: string[][]
  /** How to read the gateway's log. */
  logs(service: Service): string
}

/** Calls in flight get 20 s to finish. */
const STOP_SECONDS = 30
const UNIT = 'sablegw.service'
const LABEL = 'sablegw'

const withoutSpecifiers = (text: string): string => text.replaceAll('%', '%%')
const unitWord = (text: string): string => withoutSpecifiers(JSON.stringify(text))

export const systemd = (): ServiceManager => ({
  file: join(configFolder(), 'systemd', 'user', UNIT),
  definition: ({ command, env, envFile }) => `[Unit]
Description=sablegw MCP gateway

[Service]
ExecStart=${command.map((word, index) => unitWord(index > 0 ? word.replaceAll('$', '$$$$') : word)).join(' ')}
Environment=${Object.entries(env)
    .map((pair) => unitWord(pair.join('=')))
    .join(' ')}
EnvironmentFile=-${withoutSpecifiers(envFile)}
Restart=on-failure
RestartSec=2
KillMode=mixed
TimeoutStopSec=${STOP_SECONDS}

[Install]
WantedBy=default.target
`,
  stop: ['systemctl', '--user', 'disable', '--now', UNIT],
  start: [
    ['systemctl', '--user', 'daemon-reload'],
    ['systemctl', '--user', 'enable', '--now', UNIT],
  ],
  logs: () => `journalctl --user -u ${UNIT}`,
})

const xml = (tag: string, text: string): string =>
  `<${tag}>${text.replace(/[<>&]/g, (mark) => `&#${mark.charCodeAt(0)};`)}</${tag}>`

/** launchd reads no file of variables, so a shell does. */
const WITH_VARIABLES = ['/bin/sh', '-c', 'set -a; [ ! -f "$0" ] || . "$0"; exec "$@"']

export function launchd(): ServiceManager {
  const file = join(homedir(), 'Library', 'LaunchAgents', `${LABEL}.plist`)
  const domain = `gui/${process.getuid?.()}`
  return {
    file,
    definition: ({ command, env, envFile, logFile }) => `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key>${xml('string', LABEL)}
  <key>ProgramArguments</key>
  <array>${[...WITH_VARIABLES, envFile, ...command].map((word) => xml('string', word)).join('')}</array>
  <key>EnvironmentVariables</key>
  <dict>${Object.entries(env)
    .map(([name, value]) => xml('key', name) + xml('string', value))
    .join('')}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ExitTimeOut</key><integer>${STOP_SECONDS}</integer>
  <key>StandardErrorPath</key>${xml('string', logFile)}
</dict>
</plist>
`,
    stop: ['launchctl', 'bootout', `${domain}/${LABEL}`],
    start: [['launchctl', 'bootstrap', domain, file]],
    logs: ({ logFile }) => `tail ${logFile}`,
  }
}
