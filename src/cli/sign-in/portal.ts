import { LINK_MINUTES, makeSignInLink } from '../../admin/sign-in/links.ts'
import { type Command, command } from '../frame/command.ts'
import { note } from '../terminal/output.ts'

export const portal: Command = command({
  args: { as: { type: 'string', valueHint: 'PERSON', description: 'Sign in as this person, with their role' } },
  async run({ args, admin, json, show }) {
    show(await makeSignInLink(await admin(), args.as), ({ url }) => url)
    if (!json) note(`The link signs in one browser, within ${LINK_MINUTES} minutes, while "sablegw serve" is running.`)
  },
})
