import { isCancel, multiselect } from '@clack/prompts'
import type { TestResult } from '../../admin/servers/test.ts'
import { printable } from '../../wire/printable.ts'

const MAX_HINT_LENGTH = 70

/** Lets a person tick tools. Cancelling picks none. */
export async function pickTools(definitions: TestResult['definitions']): Promise<string[]> {
  const picked = await multiselect({
    message: 'Which tools may agents call? Space ticks one, "a" ticks all, Enter confirms.',
    options: definitions.map(({ name, description }) => ({
      value: name,
      label: printable(name),
      hint: printable(description.replace(/\s+/g, ' ').slice(0, MAX_HINT_LENGTH)),
    })),
    required: false,
    output: process.stderr,
  })
  return isCancel(picked) ? [] : picked
}
