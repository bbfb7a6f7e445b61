// Connects the official client as the command line says:
//
//   REVISION http URL | REVISION sse URL | REVISION stdio COMMAND...
import { Client, SSEClientTransport, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const [revision, transport, target, ...args] = process.argv.slice(2);

const transports = {
  http: () => new StreamableHTTPClientTransport(new URL(target)),
  sse: () => new SSEClientTransport(new URL(target)),
  stdio: () => new StdioClientTransport({ command: target, args, env: process.env }),
};

export const stateless = revision >= '2026-07-28';

// report prints, as JSON, what visit makes of a connected client.
export async function report(visit) {
  setTimeout(() => {
    throw new Error('a minute has passed');
  }, 60_000).unref();
  const client = new Client(
    { name: 'typescript', version: '1.0.0' },
    { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: stateless ? 'auto' : 'legacy' } },
  );
  const errors = [];
  client.onerror = (error) => errors.push(error);
  await client.connect(transports[transport]());
  const seen = { revision: client.getNegotiatedProtocolVersion(), ...(await visit(client)) };
  if (errors.length > 0) throw new AggregateError(errors, 'the client reported errors');
  await client.close();
  console.log(JSON.stringify(seen));
}
