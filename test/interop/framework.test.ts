import { createMCPClient } from '@ai-sdk/mcp'
import { generateText, stepCountIs } from 'ai'
import { MockLanguageModelV3 } from 'ai/test'
import { expect, onTestFinished, test } from 'vitest'
import { startSite } from '../one-url/site.ts'

test("Vercel's AI SDK shows the model a budget refusal as text", async () => {
  const { url, key, addMock } = await startSite({ budget_micro_usd: 50 })
  const mock = await addMock('mock', ['echo'])
  const client = await createMCPClient({
    transport: { type: 'http', url, headers: { authorization: `Bearer ${key}` } },
  })
  onTestFinished(() => client.close())
  // A scripted model: it calls the tool at every step, and keeps the prompts that it is given.
  const model = new MockLanguageModelV3({
    doGenerate: {
      content: [{ type: 'tool-call', toolCallId: 'call', toolName: 'mock__echo', input: '{}' }],
      finishReason: { unified: 'tool-calls' },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    },
  })
  await generateText({ model, tools: await client.tools(), prompt: 'Echo.', stopWhen: stepCountIs(2) })

  const [{ output }] = model.doGenerateCalls[1].prompt.at(-1).content
  expect(output.value).toEqual([{ type: 'text', text: expect.stringMatching(/budget/) }])
  expect(mock.calls()).toEqual([])
})
