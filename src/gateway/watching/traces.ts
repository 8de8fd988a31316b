/** A span for each call, by OpenTelemetry's conventions for MCP. Loaded only where an endpoint is configured. */
import {
  type Attributes,
  type Context,
  defaultTextMapGetter,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
} from '@opentelemetry/api'
import { W3CTraceContextPropagator } from '@opentelemetry/core'
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http'
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto'
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources'
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from '@opentelemetry/sdk-trace-base'
import { Problem } from '../../problem.ts'
import { VERSION } from '../../version.ts'
import { TRACE_HEADERS, VERSION_HEADER } from '../../wire/mcp.ts'
import type { Report } from '../report.ts'
import type { McpRequest } from '../request/read-request.ts'

/** The caller chooses it, and it may be of any length. */
const MAX_ID_LENGTH = 128

export interface Traces {
  add(report: Report, request: McpRequest): void
  /** Sends the spans that are still waiting. */
  close(): Promise<void>
}

function exporterFor({
  OTEL_EXPORTER_OTLP_TRACES_PROTOCOL,
  OTEL_EXPORTER_OTLP_PROTOCOL,
}: NodeJS.ProcessEnv): SpanExporter {
  const protocol = OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || OTEL_EXPORTER_OTLP_PROTOCOL || 'http/protobuf'
  if (protocol === 'http/protobuf') return new ProtobufExporter()
  if (protocol === 'http/json') return new JsonExporter()
  throw new Problem(
    'invalid_input',
    'No traces are sent: OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or http/json.',
  )
}

export function startTraces(): Traces {
  const own = resourceFromAttributes({ 'service.name': 'sablegw', 'service.version': VERSION })
  const provider = new BasicTracerProvider({
    resource: own.merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(exporterFor(process.env))],
  })
  const tracer = provider.getTracer('sablegw', VERSION)
  return {
    add(report, request) {
      const name = [request.method, request.tool].filter(Boolean).join(' ')
      const options = {
        kind: SpanKind.SERVER,
        startTime: request.receivedAt,
        attributes: attributesOf(report, request),
      }
      const span = tracer.startSpan(name, options, parentOf(request))
      if (report.status !== 'ok') span.setStatus({ code: SpanStatusCode.ERROR, message: report.refusal?.message })
      span.end(performance.now())
    },
    close: () => provider.shutdown(),
  }
}

/** MCP carries the context in `_meta`, as one HTTP request may hold several of its own. */
function parentOf({ params, outgoing }: McpRequest): Context {
  const inMeta = Object.fromEntries(TRACE_HEADERS.map((name) => [name, params._meta?.get(name)?.string()]))
  const carrier = inMeta.traceparent ? inMeta : outgoing.headers
  return new W3CTraceContextPropagator().extract(ROOT_CONTEXT, carrier, defaultTextMapGetter)
}

/** A resource's URI is left out, being the argument of its read, and so is the session's id, which lets its holder in. */
function attributesOf(report: Report, { method, tool, outgoing, runId }: McpRequest): Attributes {
  const { agent, server, status, refusal } = report
  return {
    'mcp.method.name': method,
    'mcp.protocol.version': outgoing.headers[VERSION_HEADER]?.slice(0, MAX_ID_LENGTH),
    'jsonrpc.request.id': (outgoing.id?.string() ?? outgoing.id?.text())?.slice(0, MAX_ID_LENGTH),
    'gen_ai.operation.name': tool && 'execute_tool',
    'gen_ai.tool.name': tool,
    'error.type': status === 'ok' ? undefined : (refusal?.code ?? status),
    'sablegw.key': agent?.key.name,
    'sablegw.server': server?.name,
    'sablegw.status': status,
    'sablegw.run_id': agent?.runId ?? runId ?? undefined,
    'sablegw.request_id': report.requestId,
    'sablegw.cost_micro_usd': report.costMicroUsd,
  }
}
