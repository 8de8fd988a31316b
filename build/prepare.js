// Builds the bundle when npm installs from a git URL or packs a tarball.
import { execSync } from 'node:child_process'
import { existsSync, lstatSync, mkdirSync, unlinkSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from './paths.js'

const { env } = process

// For `npm install --global GIT_URL`, npm prepares its temporary clone with another `npm install` that inherits
// --global. That installs none of the build's tools, and puts a link to the clone where the package should go.
// The manifest bundles one small dependency only so that npm does this before it unpacks the others into that place.
if (env._PACOTE_NO_PREPARE_ && env.npm_config_global === 'true' && !existsSync(join(ROOT, 'node_modules/esbuild'))) {
  const destination = join(execSync('npm root --global', { encoding: 'utf8' }).trim(), env.npm_package_name)
  if (lstatSync(destination).isSymbolicLink()) unlinkSync(destination)
  mkdirSync(destination, { recursive: true })
  execSync(`npm ci --global=false --ignore-scripts --include=dev --prefix "${ROOT}"`, { stdio: 'inherit' })
}

await import('./build.js')
