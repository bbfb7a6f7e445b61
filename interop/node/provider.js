// An OpenID provider, with its stock pages for signing in and for consent. A test
// steers it by POST: /rotate, /lifetime?seconds=N and /format?name=opaque. Each
// answers with the grants so far.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';

const server = createServer().listen(0, '127.0.0.1');
await once(server, 'listening');
const issuer = `http://127.0.0.1:${server.address().port}`;

const scopes = ['shop.read', 'shop.write'];
const grants = { authorization_code: 0, refresh_token: 0 };
let lifetime = 3600;
let format = 'jwt';

// The records outlast a provider, so a new one differs only in its key.
function start() {
  const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });
  const provider = new Provider(issuer, {
    adapter: Records,
    jwks: { keys: [{ ...key, kid: randomUUID() }] },
    scopes: ['openid', 'offline_access', ...scopes],
    clients: [{ client_id: 'shop', client_secret: 'the secret of the shop', grant_types: [], response_types: [] }],
    // A resource's scopes are granted apart from offline_access.
    issueRefreshToken: (_, client) => client.grantTypeAllowed('refresh_token'),
    ttl: { AccessToken: () => lifetime },
    features: {
      registration: { enabled: true },
      introspection: { enabled: true, allowedPolicy: (_, client) => client.clientId === 'shop' },
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({ audience, scope: scopes.join(' '), accessTokenFormat: format }),
      },
    },
  });
  provider.on('grant.success', (ctx) => grants[ctx.oidc.params.grant_type]++);
  provider.on('server_error', (_, error) => console.error(error));
  return provider.callback();
}

const records = new Map();

class Records {
  constructor(kind) {
    this.key = (id) => `${kind}:${id}`;
  }
  async upsert(id, record) {
    records.set(this.key(id), record);
  }
  async find(id) {
    return records.get(this.key(id));
  }
  async findByUid(uid) {
    return records.values().find((record) => record.kind === 'Session' && record.uid === uid);
  }
  async consume(id) {
    records.get(this.key(id)).consumed = Math.floor(Date.now() / 1000);
  }
  async destroy(id) {
    records.delete(this.key(id));
  }
  async revokeByGrantId(grantId) {
    for (const [key, record] of records) if (record.grantId === grantId) records.delete(key);
  }
}

let provider = start();
const controls = {
  '/grants': () => {},
  '/rotate': () => (provider = start()),
  '/lifetime': (query) => (lifetime = Number(query.get('seconds'))),
  '/format': (query) => (format = query.get('name')),
};
server.on('request', (request, response) => {
  const { pathname, searchParams } = new URL(request.url, issuer);
  if (!controls[pathname]) return provider(request, response);
  controls[pathname](searchParams);
  response.end(JSON.stringify(grants));
});
console.log(`${issuer}/`);
