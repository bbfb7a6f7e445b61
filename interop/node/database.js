// Uses the three database tools as an agent would, and prints what they gave.
import { report } from './connect.js';

await report(async (client) => {
  const call = (name, args) => client.callTool({ name, arguments: args });
  const query = (sql) => call('run_query', { sql });
  // Once it has the list, the client checks structured content against each tool's schema.
  const { tools } = await client.listTools();
  return {
    readOnlyTools: tools.filter((tool) => tool.annotations?.readOnlyHint).map((tool) => tool.name).sort(),
    described: (await call('describe_tables', {})).content[0].text.includes('contacts('),
    found: (await call('search_records', { text: 'goncalves' })).structuredContent.hits[0].table,
    writeRefused: (await query('DELETE FROM contacts')).isError,
    rows: (await query('SELECT last_name FROM contacts WHERE id = 1')).structuredContent.rows,
  };
});
