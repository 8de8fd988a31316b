export const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=='
const SILENT_WAV = 'UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQIAAACAgA=='

export const image = { type: 'image', mimeType: 'image/png', data: PNG }
export const audio = { type: 'audio', mimeType: 'audio/wav', data: SILENT_WAV }
export const text = (words: string) => ({ type: 'text', text: words })
export const embedded = (uri: string) => ({
  type: 'resource',
  resource: { uri, mimeType: 'text/plain', text: 'Inside' },
})
export const result = (...content) => ({ content })
export const messages = (...contents) => ({ messages: contents.map((content) => ({ role: 'user', content })) })
