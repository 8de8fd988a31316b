import { LINK_MINUTES, makeSignInLink } from '../../admin/sign-in/links.ts'
import { type Command, command } from '../frame/command.ts'
import { note } from '../terminal/output.ts'

export const portal: Command = command({
  async run({ admin, json, show }) {
    show(await makeSignInLink(await admin()), ({ url }) => url)
    if (!json) note(`The link signs in one browser, within ${LINK_MINUTES} minutes, while "sablegw serve" is running.`)
  },
})
