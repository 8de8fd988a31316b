import { onTestFinished } from 'vitest'
import { TempHome } from '../support/cli.ts'
import { RpcCaller } from '../support/rpc.ts'
import { startUpstream } from '../support/upstream.ts'

export const OWN_TOOLS = ['sable_remaining_budget', 'sable_verify_receipt']

/** A running gateway with one key, and a way to put mock servers behind it. */
export async function startSite(keyFlags: string[] = ['--budget', '1']) {
  const home = new TempHome()
  onTestFinished(() => home.remove())
  const { key } = await home.json(['keys', 'create', 'agent', ...keyFlags])
  const url = `${(await home.serve()).url}/v1/mcp`
  const caller = new RpcCaller(url, key)
  const register = (name: string, at: string, flags = ['--all-tools']) =>
    home.json(['servers', 'add', name, at, '--allow-private', ...flags])

  async function addMock(name: string, tools?: string[], flags?: string[]) {
    const mock = await startUpstream(tools)
    onTestFinished(mock.stop)
    const { id } = await register(name, mock.url, flags)
    mock.seen.length = 0
    return Object.assign(mock, { id })
  }

  const listed = async () => (await caller.request('tools/list')).json.result.tools.map(({ name }) => name)
  return { home, key, url, caller, register, addMock, listed }
}
