// Signs the official client in to a server, and prints what a query then gives:
//
//   REVISION URL
//
// The sign-in page goes to standard error, for the test to visit.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from '@modelcontextprotocol/client';

const [revision, url] = process.argv.slice(2);

const callback = createServer().listen(0, '127.0.0.1');
await once(callback, 'listening');
const redirectUrl = `http://127.0.0.1:${callback.address().port}/callback`;

const kept = {};
const authProvider = {
  redirectUrl,
  clientMetadata: {
    redirect_uris: [redirectUrl],
    grant_types: ['authorization_code', 'refresh_token'],
    token_endpoint_auth_method: 'none',
  },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => void (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  discoveryState: () => kept.discovery,
  saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
  redirectToAuthorization: (page) => console.error(page.href),
};

const newTransport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
const newClient = () =>
  new Client({ name: 'typescript', version: '1.0.0' }, { versionNegotiation: { mode: revision >= '2026-07-28' ? 'auto' : 'legacy' } });

const cameBack = once(callback, 'request');
const refused = newTransport();
const refusal = await newClient().connect(refused).catch((error) => error);
if (!(refusal instanceof UnauthorizedError)) throw refusal ?? new Error('the server let us in without a token');
const [request, response] = await cameBack;
response.writeHead(200, { connection: 'close' }).end();
callback.close();
await refused.finishAuth(new URL(request.url, redirectUrl).searchParams);

const client = newClient();
await client.connect(newTransport());
const result = await client.callTool({ name: 'run_query', arguments: { sql: 'SELECT 6*7' } });
console.log(client.getNegotiatedProtocolVersion(), JSON.stringify(result.structuredContent.rows));
await client.close();
