// A real OpenID provider on loopback. Any password passes, and what follows a dot in a name is that user's group.
import { generateKeyPairSync } from 'node:crypto';

const [library, port, callback, secret] = process.argv.slice(2);
const { default: Provider } = await import(library);
const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: 'console', client_secret: secret, redirect_uris: [callback] }],
  jwks: { keys: [key] },
  pkce: { required: () => true },
  claims: { openid: ['sub'], profile: ['preferred_username', 'realm_access'] },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, preferred_username: sub.split('.')[0], realm_access: { roles: sub.split('.').slice(1) } }),
  }),
});
provider.listen(Number(port), '127.0.0.1', () => console.log('ready'));
process.stdin.on('end', () => process.exit()).resume();
