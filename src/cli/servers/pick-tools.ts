import { confirm, isCancel, multiselect, select } from '@clack/prompts'
import type { ToolView } from '../../admin/servers/show.ts'
import type { ToolClass } from '../../policy/known-tool.ts'
import { literalEntry } from '../../policy/tool-entries.ts'
import { printable } from '../../wire/printable.ts'

const MAX_HINT_LENGTH = 70
const output = process.stderr

interface Choice {
  allowed_tools: string[] | null
  /** Whether destructive tools are to wait for a person. */
  asksFirst?: boolean
  reviewed?: Record<string, string>
}

const hint = (text: string): string => printable(text.replace(/\s+/g, ' ').slice(0, MAX_HINT_LENGTH))

const inClass = (tools: ToolView[], wanted: ToolClass): string[] =>
  tools.flatMap(({ name, classes }) => (classes.includes(wanted) ? name : []))

async function tickTools(tools: ToolView[]): Promise<Choice | undefined> {
  const picked = await multiselect({
    message: 'Space ticks a tool, "a" ticks all, Enter confirms.',
    options: tools.map((tool) => ({ value: tool, label: printable(tool.name), hint: hint(tool.description) })),
    required: false,
    output,
  })
  if (isCancel(picked) || picked.length === 0) return undefined
  const destructive = inClass(picked, '@destructive')
  const message = `Ask you before anything destructive (${hint(destructive.join(', '))})?`
  const asksFirst = destructive.length > 0 && (await confirm({ message, output }))
  if (isCancel(asksFirst)) return undefined
  const reviewed = Object.fromEntries(picked.map(({ name, fp }) => [name, fp]))
  return { allowed_tools: picked.map(({ name }) => literalEntry(name)), asksFirst, reviewed }
}

/** Lets a person say which tools agents may call. Cancelling permits none. */
export async function pickTools(tools: ToolView[]): Promise<Choice | undefined> {
  const [readOnly, destructive] = [inClass(tools, '@read-only'), inClass(tools, '@destructive')]
  const share = ({ length }: string[]): string => `${length} of ${tools.length}`
  const choice = await select<Choice | 'tick'>({
    message: 'Which tools may agents call?',
    options: [
      {
        value: { allowed_tools: ['@read-only'] },
        label: `Read-only tools (${share(readOnly)})`,
        hint: hint(readOnly.join(', ')) || 'the server marks none as read-only',
        disabled: readOnly.length === 0,
      },
      {
        value: { allowed_tools: null, asksFirst: true },
        label: `All, but ask before anything destructive (${share(destructive)})`,
        hint: hint(destructive.join(', ')),
      },
      { value: 'tick', label: 'Those that I tick' },
      { value: { allowed_tools: null }, label: 'All, without asking' },
    ],
    output,
  })
  if (isCancel(choice)) return undefined
  return choice === 'tick' ? tickTools(tools) : choice
}
