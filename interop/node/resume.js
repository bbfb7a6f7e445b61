// Calls a tool on one replica, hangs up at its first progress, and leaves the
// official client to resume the stream on another. Prints what it heard.
//
//   URL OTHER_URL
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';

const [url, other] = process.argv.slice(2);
const connection = new AbortController();

const balancedFetch = (target, init) => {
  if (init.method === 'GET') return fetch(other, init);
  return fetch(target, init.body?.includes('tools/call') ? { ...init, signal: connection.signal } : init);
};
const client = new Client({ name: 'typescript', version: '1.0.0' }, { versionNegotiation: { mode: 'legacy' } });
client.setNotificationHandler('notifications/progress', ({ params }) => {
  console.log(params.message);
  connection.abort();
});
await client.connect(new StreamableHTTPClientTransport(new URL(url), { fetch: balancedFetch }));
const result = await client.callTool({ name: 'work', _meta: { progressToken: 1 } }, { timeout: 30_000 });
console.log(result.content[0].text);
await client.close();
