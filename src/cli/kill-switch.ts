import { setKillSwitch } from '../admin/kill-switch.ts'
import { type Command, command } from './frame/command.ts'

const switchTo = (paused: boolean, outcome: string): Command =>
  command({ run: async ({ admin, show }) => show(await setKillSwitch(await admin(), { paused }), () => outcome) })

export const pause: Command = switchTo(true, 'Paused: every call is refused until "sablegw resume".')
export const resume: Command = switchTo(false, 'Resumed.')
