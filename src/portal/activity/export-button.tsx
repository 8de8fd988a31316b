import type { VNode } from 'preact'
import { type QueryFields, request, withQuery } from '../api.ts'
import { saveFile } from '../download.ts'
import { Button } from '../ui/button.tsx'
import type { Action } from '../use-action.ts'

/** `filter` is asked at the press, so that it can give what is on screen then. */
export function ExportButton({ filter, action }: { filter(): QueryFields; action: Action }): VNode {
  async function download(): Promise<void> {
    const response = await request('GET', withQuery('receipts/export', filter()))
    const content = await response.blob().catch(() => {
      throw new Error('The export broke off, or is too large for this browser. Use “sablegw receipts export”.')
    })
    saveFile('receipts.jsonl', content)
  }
  return <Button label="Export" icon="download" action={action} onClick={() => action.run(download)} />
}
