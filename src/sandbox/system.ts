import { lstatSync, readdirSync, readFileSync } from 'node:fs'

const FOLDERS = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/nix/store']

/** Only what programs need in order to run: the rest of /etc holds passwords and private keys. */
const SETTINGS =
  /^(alternatives|ca-certificates|crypto-policies|fonts|group|inputrc|java.*|ld(\.so\.|-musl).*|localtime|mime\.types|nsswitch\.conf|os-release|passwd|protocols|python[\d.]*|services|terminfo|timezone)$/
const CERTIFICATES = [
  'ssl/certs',
  'ssl/cert.pem',
  'ssl/openssl.cnf',
  'pki/ca-trust',
  'pki/tls/certs',
  'pki/tls/cert.pem',
]

/** Some of these exist only on some systems. */
export function systemPaths(): string[] {
  const settings = [...readdirSync('/etc').filter((name) => SETTINGS.test(name)), ...CERTIFICATES]
  return [...FOLDERS, ...settings.map((name) => `/etc/${name}`)]
}

/** The files of the sockets that are bound now. A read-only mount would not stop a connection to one. */
export function boundSockets(): string[] {
  const paths = readFileSync('/proc/net/unix', 'utf8').match(/(?<= \d+ )\/.*$/gm) ?? []
  return [...new Set(paths)].filter((path) => {
    try {
      return lstatSync(path).isSocket()
    } catch {
      return false
    }
  })
}
