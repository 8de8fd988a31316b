import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { ServerLogView } from '../../admin/servers/logs.ts'
import { request, withQuery } from '../api.ts'
import { shortTime } from '../format.ts'
import { Button } from '../ui/button.tsx'
import { Copyable } from '../ui/copyable.tsx'
import { Failure, Warnings } from '../ui/notice.tsx'
import { Card } from '../ui/page.tsx'
import { useAction } from '../use-action.ts'

const MAX_LINES = 500

/** Read only when asked for, since each viewing is a record in the ledger. */
export function ServerLog({ path }: { path: string }): VNode {
  const [log, setLog] = useState<ServerLogView>()
  const action = useAction()

  async function readOn(): Promise<void> {
    const more: ServerLogView = await (await request('GET', withQuery(`${path}/logs`, { cursor: log?.cursor }))).json()
    setLog({ ...more, lines: [...(log?.lines ?? []), ...more.lines].slice(-MAX_LINES) })
  }

  const text = log?.lines.map(({ at, pid, text }) => `${shortTime(at)} [${pid}] ${text}`).join('\n')
  return (
    <Card
      title="Log"
      action={
        <Button label={log ? 'Show newer lines' : 'Show the log'} action={action} onClick={() => action.run(readOn)} />
      }
    >
      <div class="card-body stack tight">
        <Failure error={action.error} />
        <Warnings of={log?.warnings} />
        {text ? (
          <Copyable label="log" text={text} />
        ) : (
          <p class="muted">
            {log
              ? 'It has printed nothing since the gateway started.'
              : 'What its processes print is kept in memory, without credentials. Viewing it is recorded.'}
          </p>
        )}
      </div>
    </Card>
  )
}
