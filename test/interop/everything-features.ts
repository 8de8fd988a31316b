// Drives every feature of the reference server with one client, and gives what came of each.
import { randomBytes } from 'node:crypto'
import { Client as ClientV2, StreamableHTTPClientTransport as TransportV2 } from '@modelcontextprotocol/client'
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport as TransportV1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import * as schemas from '@modelcontextprotocol/sdk/types.js'
import { vi } from 'vitest'
import { z } from 'zod'

const CAPABILITIES = { sampling: {}, elicitation: { form: {}, url: {} }, roots: { listChanged: true } }
const CLIENT_TASKS = { requests: { sampling: { createMessage: {} }, elicitation: { create: {} } } }
const ANYTHING = z.looseObject({})
const SAMPLE = { role: 'assistant', model: 'fixed', content: { type: 'text', text: 'A sample' } }
const V1_SCHEMAS = Object.fromEntries(
  Object.values(schemas).flatMap((schema) =>
    schema?.shape?.method?.value ? [[schema.shape.method.value, schema]] : [],
  ),
)

const CALLS = {
  echo: { message: 'héllo 天' },
  'get-annotated-message': { messageType: 'error', includeImage: true },
  'get-env': {},
  'get-resource-links': { count: 2 },
  'get-resource-reference': { resourceType: 'Text', resourceId: 3 },
  'get-structured-content': { location: 'Chicago' },
  'get-sum': { a: 2, b: 'three' },
  'get-tiny-image': {},
  'get-roots-list': {},
  'trigger-elicitation-request': {},
  'trigger-url-elicitation': { url: 'https://example.org/consent', elicitationId: 'e1' },
  'trigger-sampling-request': { prompt: 'Say something' },
}

/** The two generations differ in how a handler is named, and in where a call's options go. */
export const GENERATIONS = {
  v1: {
    Client: ClientV1,
    Transport: TransportV1,
    key: (method) => V1_SCHEMAS[method],
    options: (it) => [undefined, it],
    hasTasks: true,
  },
  v2: { Client: ClientV2, Transport: TransportV2, key: (method) => method, options: (it) => [it] },
}

function answerServer(client, { key, hasTasks }, heard) {
  const roots = [{ uri: 'file:///first', name: 'first' }]
  const results = new Map()
  const taskOf = (taskId) => ({ taskId, status: 'completed', ttl: null, createdAt: '', lastUpdatedAt: '' })
  const answering = (taskId, result) => (request) => {
    if (!request.params.task) return result(request)
    results.set(taskId, result(request))
    return { task: { ...taskOf(taskId), status: 'working' } }
  }
  const fillIn = ({ params }) => ({
    action: 'accept',
    ...(params.mode !== 'url' && { content: { name: 'Form', interpretation: 'snake' } }),
  })
  client.setRequestHandler(key('roots/list'), () => ({ roots }))
  client.setRequestHandler(
    key('sampling/createMessage'),
    answering('sampling', () => SAMPLE),
  )
  client.setRequestHandler(key('elicitation/create'), answering('form', fillIn))
  if (hasTasks) {
    client.setRequestHandler(key('tasks/get'), ({ params }) => taskOf(params.taskId))
    client.setRequestHandler(key('tasks/result'), ({ params }) => results.get(params.taskId))
  }
  for (const method of [
    'notifications/message',
    'notifications/resources/updated',
    'notifications/resources/list_changed',
  ])
    client.setNotificationHandler(key(method), ({ params }) => void heard.push({ method, ...params }))
  return roots
}

/** `prefix` is what the route puts before the server's names. */
export async function driveEverything(
  { url, key = '', prefix = '', passesRoots = true },
  generation,
  clientOptions = {},
) {
  const { Client, Transport, options, hasTasks } = generation
  const capabilities = { ...CAPABILITIES, ...(hasTasks && { tasks: CLIENT_TASKS }) }
  const client = new Client({ name: 'interop', version: '1' }, { capabilities, ...clientOptions })
  const heard = []
  const roots = answerServer(client, generation, heard)
  await client.connect(new Transport(new URL(url), { requestInit: { headers: { authorization: `Bearer ${key}` } } }))
  const call = (name, args = {}, more = {}) =>
    client.callTool({ name: prefix + name, arguments: args }, ...options(more))
  const hear = (isIt) =>
    vi.waitFor(() => heard.find(isIt) ?? Promise.reject(new Error(`Not heard at ${url}: ${isIt}`)), 8000)
  const request = (method, params) => client.request({ method, params }, ANYTHING)

  try {
    const found = { instructions: client.getInstructions() }
    found.tools = (await client.listTools()).tools.filter(({ name }) => !name.startsWith('sable_'))
    found.prompts = (await client.listPrompts()).prompts
    found.resources = (await client.listResources()).resources
    found.templates = (await client.listResourceTemplates()).resourceTemplates
    const [{ uri }] = found.resources
    const [{ uriTemplate }] = found.templates
    for (const [name, args] of Object.entries(CALLS)) found[name] = await call(name, args)
    // The server keeps one such resource of a name for all its sessions.
    const file = { name: randomBytes(16).toString('hex'), data: 'data:text/plain,hello' }
    found['gzip-file-as-resource'] = await call('gzip-file-as-resource', file)

    const uris = [uri, uriTemplate.replace(/\{.*\}/, '4'), found['gzip-file-as-resource'].content[0].uri]
    uris.push(found['get-resource-links'].content[2].uri, found['get-resource-reference'].content[1].resource.uri)
    found.reads = await Promise.all(uris.map(async (uri) => (await client.readResource({ uri })).contents))
    found.resourcesLater = (await client.listResources()).resources
    found.missing = await client.readResource({ uri: `${uri}x` }).catch(({ code }) => code)
    const prompts = {
      'simple-prompt': {},
      'args-prompt': { city: 'Oslo' },
      'resource-prompt': { resourceType: 'Text', resourceId: '1' },
    }
    for (const [name, args] of Object.entries(prompts))
      found[name] = await client.getPrompt({ name: prefix + name, arguments: args })
    found.completions = [
      await client.complete({
        ref: { type: 'ref/prompt', name: `${prefix}completable-prompt` },
        argument: { name: 'department', value: 'E' },
      }),
      await client.complete({
        ref: { type: 'ref/resource', uri: uriTemplate },
        argument: { name: 'resourceId', value: '7' },
      }),
    ]
    const progress = []
    found.long = await call(
      'trigger-long-running-operation',
      { duration: 0.3, steps: 3 },
      { onprogress: (step) => progress.push(step.progress) },
    )
    // The clients drop a step that arrives together with the result.
    found.progress = progress.slice(0, 2)
    if (clientOptions.versionNegotiation) return found

    found.ping = await client.ping()
    await hear(({ method }) => method.endsWith('resources/list_changed'))
    await client.setLoggingLevel('debug')
    await client.subscribeResource({ uri })
    await call('toggle-subscriber-updates')
    found.update = await hear(({ method }) => method.endsWith('updated'))
    await call('toggle-subscriber-updates')
    await client.unsubscribeResource({ uri })
    await call('toggle-simulated-logging')
    await hear(({ data }) => /level.message/i.test(data))
    await call('toggle-simulated-logging')
    roots.push({ uri: 'file:///second', name: 'second' })
    await client.sendRootsListChanged()
    if (passesRoots) found.rootsLog = await hear(({ data }) => /2 root/.test(data))
    if (!hasTasks) return found

    const research = (ambiguous) =>
      request('tools/call', {
        name: `${prefix}simulate-research-query`,
        arguments: { topic: 'python', ambiguous },
        task: {},
      })
    const [{ task }, unwanted] = [await research(true), await research(false)]
    found.cancelled = (await request('tasks/cancel', { taskId: unwanted.task.taskId })).status
    ;[found.report, found.asyncSampling, found.asyncForm] = await Promise.all([
      request('tasks/result', { taskId: task.taskId }),
      call('trigger-sampling-request-async', { prompt: 'Later' }),
      call('trigger-elicitation-request-async'),
    ])
    found.taskStatus = (await request('tasks/get', { taskId: task.taskId })).status
    found.tasksListed = (await request('tasks/list', {})).tasks.map(({ taskId }) =>
      [task, unwanted.task].findIndex((it) => it.taskId === taskId),
    )
    return found
  } finally {
    await client.close()
  }
}
