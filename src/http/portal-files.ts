import { extname } from 'node:path'
import type { Hono } from 'hono'
import { etag } from 'hono/etag'
import { nodeCrypto } from '../receipts/node-crypto.ts'
import type { NodeEnv } from './request-input.ts'

/** The built portal, by URL path. build/portal.js defines it. */
declare const PORTAL_FILES: Record<string, string>

const TYPES: Record<string, string> = {
  '': 'text/html',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
}

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    ...['script', 'style', 'img', 'connect', 'worker'].map((kind) => `${kind}-src 'self'`),
    ...['base-uri', 'form-action', 'frame-ancestors'].map((directive) => `${directive} 'none'`),
  ].join('; '),
  'cache-control': 'no-cache',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
}

export function servePortalFiles(app: Hono<NodeEnv>): void {
  for (const [path, text] of Object.entries(PORTAL_FILES)) {
    const headers = {
      ...HEADERS,
      'content-type': `${TYPES[extname(path)]}; charset=utf-8`,
      etag: `"${nodeCrypto.sha256(text)}"`,
    }
    app.get(path, etag(), (c) => c.body(text, 200, headers))
  }
}
