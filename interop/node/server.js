// Serves the tour with the official TypeScript SDK, in one era only.
//
//   server.js REVISION stdio | server.js REVISION http
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { NodeStreamableHTTPServerTransport, toNodeHandler } from '@modelcontextprotocol/node';
import { acceptedContent, createMcpHandler, inputRequired, McpServer, ResourceTemplate } from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

const [revision, transport] = process.argv.slice(2);
const stateless = revision >= '2026-07-28';
const watched = 'test://watched-resource';

const say = (text) => ({ content: [{ type: 'text', text }] });
const contents = (uri, text) => ({ contents: [{ uri: uri.href, text }] });

// Stateless HTTP makes a server for each request, so changes are kept and announced outside it.
let changed = false;
let perRequest;

function newServer() {
  const server = new McpServer({ name: 'typescript', version: '1.0.0' }, { capabilities: { resources: { subscribe: true } } });
  addTools(server);
  addChanges(server);
  server.registerResource('text', 'test://static-text', {}, (uri) => contents(uri, 'This is the content of the static text resource.'));
  server.registerResource('record', new ResourceTemplate('test://template/{id}/data', { list: undefined }), {}, (uri, { id }) =>
    contents(uri, JSON.stringify({ id, data: `Data for ID: ${id}` })),
  );
  server.registerPrompt('test_prompt_with_arguments', { argsSchema: z.object({ arg1: z.string(), arg2: z.string() }) }, ({ arg1, arg2 }) => ({
    messages: [{ role: 'user', content: { type: 'text', text: `Prompt with arguments: arg1='${arg1}', arg2='${arg2}'` } }],
  }));
  return server;
}

function addTools(server) {
  server.registerTool('test_simple_text', {}, () => say('This is a simple text response for testing.'));
  server.registerTool('test_error_handling', {}, () => {
    throw new Error('this tool always fails');
  });
  server.registerTool('add', { inputSchema: z.object({ a: z.int(), b: z.int() }), outputSchema: z.object({ sum: z.int() }) }, ({ a, b }) => ({
    ...say(`${a + b}`),
    structuredContent: { sum: a + b },
  }));
  server.registerTool('test_tool_with_progress', {}, async ({ mcpReq }) => {
    for (const progress of [0, 50, 100]) {
      await mcpReq.notify({ method: 'notifications/progress', params: { progressToken: mcpReq._meta.progressToken, progress, total: 100 } });
    }
    return say('Done.');
  });
  server.registerTool('test_elicitation', { inputSchema: z.object({ message: z.string() }) }, ({ message }, { mcpReq }) => {
    const requestedSchema = z.object({ username: z.string(), email: z.string() });
    const account = acceptedContent(mcpReq.inputResponses, 'account', requestedSchema);
    if (account) return say(`User response: ${account.username} <${account.email}>`);
    return inputRequired({ inputRequests: { account: inputRequired.elicit({ message, requestedSchema }) } });
  });
}

function addChanges(server) {
  const addEdition = () => server.registerTool('latest_edition', { description: 'This is edition 1.' }, () => say('Done.'));
  if (changed) addEdition();
  server.registerTool('test_trigger_tool_change', {}, () => {
    changed = true;
    if (perRequest) perRequest.notify.toolsChanged();
    else addEdition();
    return say('Done.');
  });

  let subscribed = stateless; // where the SDK keeps subscriptions itself
  if (!stateless) {
    for (const method of ['resources/subscribe', 'resources/unsubscribe']) {
      server.server.setRequestHandler(method, ({ params }) => {
        if (params.uri === watched) subscribed = method === 'resources/subscribe';
        return {};
      });
    }
  }
  server.registerTool('touch_watched_resource', {}, async () => {
    if (perRequest) perRequest.notify.resourceUpdated(watched);
    else if (subscribed) await server.server.sendResourceUpdated({ uri: watched });
    return say('Done.');
  });
}

function listen(handler) {
  const http = createServer(handler).listen(0, '127.0.0.1', () => console.error(`serving http://127.0.0.1:${http.address().port}/mcp`));
}

if (transport === 'stdio' && stateless) {
  serveStdio(newServer, { legacy: 'reject' });
} else if (transport === 'stdio') {
  await newServer().connect(new StdioServerTransport());
} else if (stateless) {
  perRequest = createMcpHandler(newServer, { legacy: 'reject' });
  listen(toNodeHandler(perRequest));
} else {
  const session = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  await newServer().connect(session);
  listen((req, res) => session.handleRequest(req, res));
}
