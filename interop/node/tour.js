// Takes the tour with the official TypeScript client, and prints what it saw.
import { report, stateless } from './connect.js';

const watched = 'test://watched-resource';

await report(async (client) => {
  const seen = { progress: [] };
  const call = (name, args, options) => client.callTool({ name, arguments: args }, options);
  const text = async (name, args) => (await call(name, args)).content[0].text;
  const read = async (uri) => (await client.readResource({ uri })).contents[0].text;
  const next = (method) => new Promise((resolve) => client.setNotificationHandler(method, resolve));

  client.setRequestHandler('elicitation/create', ({ params }) => {
    seen.question = params.message;
    return { action: 'accept', content: { username: 'Zoë', email: 'zoe@example.com' } };
  });
  if (stateless) {
    await client.listen({ toolsListChanged: true, resourceSubscriptions: [watched] });
  } else {
    await client.subscribeResource({ uri: watched });
  }
  // The client checks every list, and from then on structured content against its schema.
  await Promise.all([client.listTools(), client.listPrompts(), client.listResources(), client.listResourceTemplates()]);

  seen.text = await text('test_simple_text');
  seen.sum = (await call('add', { a: 40, b: 2 })).structuredContent.sum;
  const failed = await call('test_error_handling');
  if (failed.isError) seen.failure = failed.content[0].text;
  await call('test_tool_with_progress', {}, { onprogress: ({ progress }) => seen.progress.push(progress) });
  seen.answer = await text('test_elicitation', { message: 'Who are you?' });
  seen.resource = await read('test://static-text');
  seen.record = await read('test://template/7/data');
  const prompt = await client.getPrompt({ name: 'test_prompt_with_arguments', arguments: { arg1: 'fore', arg2: 'aft' } });
  seen.prompt = prompt.messages[0].content.text;

  await Promise.all([next('notifications/tools/list_changed'), call('test_trigger_tool_change')]);
  seen.newTool = (await client.listTools()).tools.find((tool) => tool.name === 'latest_edition')?.description;
  const [update] = await Promise.all([next('notifications/resources/updated'), call('touch_watched_resource')]);
  seen.updated = update.params.uri;
  return seen;
});
