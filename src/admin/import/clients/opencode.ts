import { join } from 'node:path'
import { listAt, type Members, membersAt, membersOf, valueAt } from '../client-file.ts'
import { couldMatch, globMatches, modelName, type Restriction, unkept } from '../restrictions.ts'
import { type Client, configFolder } from './client.ts'

const NAMES = ['config.json', 'opencode.json', 'opencode.jsonc']
const userFiles = (): string[] => NAMES.map((name) => join(configFolder(), 'opencode', name))

/** Patterns and their actions, of which the last that matches decides. */
function rulesOf(settings: Members): [pattern: string, action: unknown][] {
  const strictest = (action: unknown): unknown => {
    const actions = typeof action === 'string' ? [action] : Object.values(membersOf(action))
    return ['deny', 'ask', 'allow'].find((known) => actions.includes(known))
  }
  const permissions =
    typeof settings.permission === 'string'
      ? listAt(settings, 'permission').map((action) => ['*', action])
      : membersAt(settings, 'permission')
  return [
    ...membersAt(settings, 'tools').map(([pattern, isOn]): [string, unknown] => [pattern, isOn ? 'allow' : 'deny']),
    ...permissions.map(([pattern, action]): [string, unknown] => [String(pattern), strictest(action)]),
  ]
}

export const opencode: Client = {
  name: 'opencode',
  filePattern: /opencode(\/config)?\.jsonc?$/,
  userFiles,
  placeholders: (text) => text.replace(/\$?(\{(?:env|file):[^}]+\})/g, '$$$1'),

  restrictions({ file, key }, project, read) {
    const paths = [
      ...new Set([...userFiles(), file.path, ...(project ? NAMES.slice(1).map((name) => join(project, name)) : [])]),
    ]
    const layers = paths.map((path) => (path === file.path ? file.content : read(path)))
    const prefix = `${modelName(key)}_`
    const rules = layers.flatMap(rulesOf)
    const actionOn = (name: string): unknown => rules.findLast(([pattern]) => globMatches(pattern, name))?.[1]
    const isByName = ([pattern]: [string, unknown]): boolean =>
      couldMatch(pattern, prefix) && !globMatches(pattern, 'sablegw_')

    const changing = paths.find((path) => path !== file.path && valueAt(read(path), 'mcp', key))
    if (changing) return [unkept(`${changing} declares it too`)]
    const agents = layers.flatMap((layer) => membersAt(layer, 'agent'))
    const [agent] = agents.find(([, settings]) => rulesOf(membersOf(settings)).some(isByName)) ?? []
    if (agent) return [unkept(`The agent "${agent}" has rules of its own for it`)]
    const onGateway = actionOn('sablegw_')
    if (onGateway === 'deny') return [unkept('opencode denies every tool that its rules do not name')]
    // opencode goes on asking about a call if it asks about all, and once is enough.
    const effects = (['deny', 'ask'] as const).filter((effect) => effect !== onGateway)
    return effects
      .filter((effect) => rules.some((rule) => rule[1] === effect && isByName(rule)))
      .map((effect): Restriction => ({ effect, covers: (tool) => actionOn(prefix + modelName(tool)) === effect }))
  },
}
