import { Refusal } from '../../policy/refusal.ts'
import { toolName } from '../../upstream/client/listing.ts'
import type { Call } from '../call.ts'
import type { Stage } from '../stage.ts'
import { askForTools } from './ask-for-tools.ts'
import { appUris } from './definition.ts'

async function isAppOfPermittedTool(call: Call, uri: string): Promise<boolean | Refusal> {
  const tools = await call.cancellation.race(askForTools(call))
  if (tools instanceof Refusal) return tools
  return tools.some(
    (tool) =>
      appUris(tool).some((app) => app.string() === uri) && call.grant.permissions.listsTool(toolName(tool) as string),
  )
}

/** A tool's app is part of the tool, so whoever may call the one may read the other, whatever `rules` say of resources. */
export const exceptingApps =
  (rules: Stage): Stage =>
  (call, next) => {
    const { method, params } = call.request
    const uri = method === 'resources/read' ? params.uri?.string() : undefined
    if (!uri?.startsWith('ui://') || call.grant.permissions.listsResource(uri)) return rules(call, next)
    return isAppOfPermittedTool(call, uri).then((isApp) =>
      isApp instanceof Refusal ? isApp : isApp ? next(call) : rules(call, next),
    )
  }
