// The tools, prompts and resources that the conformance scenarios ask for by name.
import { setTimeout as sleep } from 'node:timers/promises'
import { completable, McpServer, ResourceTemplate, type ServerNotifier } from '@modelcontextprotocol/server'
import { z } from 'zod'
import { registerAsking, requestStates } from './asking.ts'
import { audio, embedded, image, messages, PNG, result, text } from './content.ts'

const description = 'A conformance fixture'

async function inThreeSteps(report) {
  for (const percent of [0, 50, 100]) {
    await report(percent)
    await sleep(20)
  }
  return result(text('Done'))
}

const logging = ({ mcpReq }) => inThreeSteps((percent) => mcpReq.log('info', `${percent}% done`))

function progressing({ mcpReq }) {
  const progressToken = mcpReq._meta?.progressToken
  return inThreeSteps(async (progress) => {
    if (progressToken === undefined) return
    await mcpReq.notify({ method: 'notifications/progress', params: { progressToken, progress, total: 100 } })
  })
}

function registerTools(server, notifier: ServerNotifier) {
  const announcing = (change) => () => {
    notifier[change]()
    return result(text('Announced'))
  }
  const tools = {
    test_simple_text: () => result(text('Plain text')),
    test_image_content: () => result(image),
    test_audio_content: () => result(audio),
    test_embedded_resource: () => result(embedded('test://embedded-resource')),
    test_multiple_content_types: () => result(text('Three kinds'), image, embedded('test://mixed-content-resource')),
    test_error_handling: () => ({ ...result(text('This tool always fails')), isError: true }),
    test_tool_with_logging: logging,
    test_logging_tool: logging,
    test_tool_with_progress: progressing,
    test_trigger_tool_change: announcing('toolsChanged'),
    test_trigger_prompt_change: announcing('promptsChanged'),
  }
  for (const [name, handler] of Object.entries(tools)) server.registerTool(name, { description }, handler)
  const inputSchema = z.object({ name: z.string() })
  server.registerTool('greet', { description, inputSchema }, ({ name }) => result(text(`Hello, ${name}!`)))
}

function registerPrompts(server) {
  const taking = (shape) => ({ description, argsSchema: z.object(shape) })
  const arg1 = completable(z.string(), (start) => [`${start}ed`, `${start}ing`])
  server.registerPrompt('test_simple_prompt', { description }, () => messages(text('A plain prompt')))
  server.registerPrompt('test_prompt_with_image', { description }, () => messages(image, text('Describe it')))
  server.registerPrompt('test_prompt_with_arguments', taking({ arg1, arg2: z.string() }), (args) =>
    messages(text(`Given ${args.arg1} and ${args.arg2}`)),
  )
  server.registerPrompt('test_prompt_with_embedded_resource', taking({ resourceUri: z.string() }), (args) =>
    messages(embedded(args.resourceUri), text('Summarise it')),
  )
}

function registerResources(server) {
  const plain = { mimeType: 'text/plain', text: 'A text resource' }
  const fixed = {
    'static-text': plain,
    'watched-resource': plain,
    'static-binary': { mimeType: 'image/png', blob: PNG },
  }
  for (const [name, body] of Object.entries(fixed)) {
    server.registerResource(name, `test://${name}`, { description }, (uri) => ({
      contents: [{ uri: uri.href, ...body }],
    }))
  }
  const template = new ResourceTemplate('test://template/{id}/data', { list: undefined })
  server.registerResource('template', template, { description }, (uri, { id }) => ({
    contents: [{ uri: uri.href, mimeType: 'application/json', text: JSON.stringify({ id }) }],
  }))
  // No resource here ever changes, so a subscription has nothing to remember.
  for (const method of ['resources/subscribe', 'resources/unsubscribe'])
    server.server.setRequestHandler(method, () => ({}))
}

export function newServer(notifier: ServerNotifier) {
  const server = new McpServer(
    { name: 'conformance-upstream', version: '1.0.0' },
    {
      capabilities: {
        logging: {},
        resources: { subscribe: true },
        extensions: { 'io.modelcontextprotocol/tasks': {} },
      },
      requestState: { verify: requestStates.verify },
    },
  )
  for (const register of [registerTools, registerPrompts, registerResources, registerAsking]) register(server, notifier)
  return server
}
