import type { VNode } from 'preact'
import { request, withQuery } from '../api.ts'
import { saveFile } from '../download.ts'
import { Icon } from '../ui/icon.tsx'
import type { Action } from '../use-action.ts'

export function ExportButton({
  filter,
  action,
}: {
  filter: Record<string, string | undefined>
  action: Action
}): VNode {
  async function download(): Promise<void> {
    const response = await request('GET', withQuery('receipts/export', filter))
    const content = await response.blob().catch(() => {
      throw new Error('The export broke off, or is too large for this browser. Use “sablegw receipts export”.')
    })
    saveFile('receipts.jsonl', content)
  }
  return (
    <button type="button" aria-busy={action.isBusy} onClick={() => action.run(download)}>
      <Icon name="download" />
      Export
    </button>
  )
}
