import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const ROOT = fileURLToPath(new URL('..', import.meta.url))
export const BUNDLE = join(ROOT, 'dist/sablegw.cjs')
export const BINARY = join(ROOT, 'dist', process.platform === 'win32' ? 'sablegw.exe' : 'sablegw')
