import type { VNode } from 'preact'
import type { ServerView } from '../../admin/servers/view.ts'
import { linkTo } from '../route.ts'
import { Icon } from '../ui/icon.tsx'
import { Card } from '../ui/page.tsx'

export function FirstSteps({ servers, hasKey }: { servers: ServerView[]; hasKey: boolean }): VNode {
  const steps = [
    {
      title: 'Add a server',
      text: 'Give its URL and credential, and tick the tools that agents may call.',
      isDone: servers.some(({ allowed_tools }) => allowed_tools?.length !== 0),
      page: 'servers',
    },
    {
      title: 'Create a key',
      text: 'Give an agent a budget, and paste the key’s snippet into its MCP client.',
      isDone: hasKey,
      page: 'keys',
    },
    {
      title: 'Watch the first call',
      text: 'Ask the agent to use a tool. Each call is decided, metered and signed.',
      isDone: false,
      page: 'activity',
    },
  ]
  const next = steps.find(({ isDone }) => !isDone)
  return (
    <Card title="Three steps to a signed call">
      <ol class="steps">
        {steps.map((step, index) => (
          <li key={step.page}>
            <span class={step.isDone ? 'step done' : 'step'}>{step.isDone ? <Icon name="check" /> : index + 1}</span>
            <div>
              <h3>{step.title}</h3>
              <p class="muted">{step.isDone ? 'Done.' : step.text}</p>
            </div>
            {step === next && (
              <a class="button primary" href={linkTo(step.page)}>
                Go to {step.page}
                <Icon name="next" />
              </a>
            )}
          </li>
        ))}
      </ol>
    </Card>
  )
}
