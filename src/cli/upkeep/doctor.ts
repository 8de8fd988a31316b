import { examine } from '../../admin/doctor/examine.ts'
import { type Command, command } from '../frame/command.ts'
import { cliActor } from '../frame/invoke.ts'
import { table } from '../terminal/output.ts'
import { withProgress } from '../terminal/progress.ts'

export const doctor: Command = command({
  async run({ home, show }) {
    const data = await withProgress('Checking the chain', (report) => examine(home, cliActor(), report))
    show({ data }, () => table(data.map(({ status, check, detail }) => [status, check, detail])))
    return data.some(({ status }) => status === 'failed') ? 1 : 0
  },
})
