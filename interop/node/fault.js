// Runs sessions of the official TypeScript client for the fault test until its
// standard input closes, and prints the outcome of each call as a line of JSON.
//
//   URL SESSIONS PLAN
import { EventEmitter, once } from 'node:events';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';

const [url, sessions] = process.argv.slice(2);
const plan = JSON.parse(process.argv[4]);
let stopping = false;
process.stdin.on('end', () => (stopping = true)).resume();

async function run(user) {
  const uri = `fault://${user}`;
  const events = new EventEmitter();
  let outcome, call;

  // The client neither repeats an answer that was not delivered, nor ends its call.
  const watchedFetch = async (target, init) => {
    const response = await fetch(target, init);
    if (init.method === 'GET' && response.ok) events.emit('stream');
    if (!response.ok && init.body?.includes(`answer to ${outcome?.tag}"`)) {
      outcome.answerLost = true;
      call.abort();
    }
    return response;
  };
  const client = new Client(
    { name: 'typescript', version: '1.0.0' },
    { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: 'legacy' } },
  );
  client.setRequestHandler('elicitation/create', ({ params }) => ({
    action: 'accept',
    content: { word: `answer to ${params.message}` },
  }));
  client.setNotificationHandler('notifications/progress', ({ params }) => outcome.heard.push(params.message));
  client.setNotificationHandler('notifications/message', ({ params }) => outcome.heard.push(params.data));
  client.setNotificationHandler('notifications/resources/updated', ({ params }) =>
    params.uri === uri ? events.emit('updated') : outcome.heard.push(params.uri),
  );
  await Promise.all([
    once(events, 'stream'),
    client.connect(new StreamableHTTPClientTransport(new URL(url), { fetch: watchedFetch })),
  ]);
  await client.setLoggingLevel(plan.levels[user % plan.levels.length]);
  await client.subscribeResource({ uri });

  for (let n = 0; n < plan.maxCalls && !stopping; n++) {
    const kind = plan.kinds[(user + n) % plan.kinds.length];
    const tag = `${user}/${n}`;
    outcome = { user, kind, tag, heard: [], start: new Date() };
    call = new AbortController();
    const signal = AbortSignal.any([call.signal, AbortSignal.timeout(plan.timeoutMs)]);
    try {
      const [result] = await Promise.all([
        client.callTool({ name: 'work', arguments: { kind, tag, uri }, _meta: { progressToken: tag } }, { signal }),
        kind === 'touch' && once(events, 'updated', { signal }),
      ]);
      if (result.isError) throw new Error(result.content[0].text);
      outcome.receipt = result.structuredContent;
    } catch (error) {
      outcome.error = String(error);
    }
    await setImmediate(); // the client hands over notifications a moment late
    console.log(JSON.stringify({ ...outcome, end: new Date() }));
    await setTimeout(plan.pauseMs);
  }
  await client.close();
}

await Promise.all(Array.from({ length: Number(sessions) }, (_, user) => run(user)));
