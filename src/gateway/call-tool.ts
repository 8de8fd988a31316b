import { Refusal } from '../policy/refusal.ts'
import { type JsonNode, readJson } from '../wire/json.ts'
import { Caller } from './answer/caller.ts'
import type { Gateway } from './gateway.ts'
import { exposedName } from './one-url/names.ts'
import { toolCallRequest } from './request/read-request.ts'

/** Makes one call as a key would on the one URL, with its rules, price and receipt. Gives the JSON-RPC answer. */
export async function callTool(
  gateway: Gateway,
  keyId: string,
  serverName: string,
  tool: string,
  args: JsonNode,
): Promise<JsonNode> {
  const caller = new Caller()
  await gateway.store.freshRevision()
  const agent = await gateway.access.agent(keyId)
  const request =
    agent instanceof Refusal ? agent : toolCallRequest(agent.key, exposedName(serverName, tool), args, caller)
  if (request instanceof Refusal) caller.refuse(request)
  else if (!(agent instanceof Refusal)) await gateway.oneUrl.handle(agent, request, caller)
  return readJson(caller.answered as Buffer)
}
