// Every address here is a mock's. The profiles and credential files name no other.
import { createHash, createVerify, generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { call, listen } from '../support/model-server.js';
import { AWS } from '../support/protocols/clouds.js';
import { put, world } from '../support/world.js';

const files = { 'a.txt': 'alpha' };
const read = { name: 'read_file', args: { path: 'a.txt' } };
const twoSteps = [call(read.name, read.args), 'done'];

/** A server that gives tokens. `asked` has what it was sent. */
async function tokenServer(answer) {
  const asked = [];
  const { url, close } = await listen(async (request, response) => {
    const body = Buffer.concat(await Array.fromAsync(request)).toString();
    asked.push({ url: request.url, headers: request.headers, body });
    const [status, type, text] = answer(request.url);
    response.writeHead(status, { 'content-type': type }).end(text);
  });
  onTestFinished(close);
  return { url, asked };
}

const statusOf = async (w, name, env) =>
  (await w.cli(['models', '--json'], { env })).json.providers.find((provider) => provider.name === name);

test.for(['bedrock', 'bedrockChat', 'vertex', 'vertexClaude', 'azure'])(
  'a run with reasoning and two calls at once goes through %s, and is priced',
  async (format) => {
    const w = await world({ format, files, script: [{ reasoning: 'Look.', calls: [read, read] }, 'done'] });
    const { result } = await w.run();
    expect(w.model.refused.map(({ message }) => message)).toEqual([]);
    expect(result).toMatchObject({ answer: 'done', usage: { costUsd: expect.any(Number) } });
    expect(w.requests[1].results).toEqual([expect.stringContaining('alpha'), expect.stringContaining('alpha')]);
  },
);

test('credentials that people have for other reasons choose no model, nor may an untrusted file spend them', async () => {
  const w = await world({ format: 'bedrock', env: { HEDDLE_MODEL: '' } });
  const env = { GOOGLE_CLOUD_PROJECT: 'p', CLOUDSDK_AUTH_ACCESS_TOKEN: 't', GOOGLE_VERTEX_BASE_URL: w.model.url };
  const { roles, providers } = (await w.cli(['models', '--json'], { env })).json;
  expect(providers.filter(({ ready }) => ready).map(({ name }) => name)).toEqual(
    expect.arrayContaining(['bedrock', 'vertex']),
  );
  expect(roles[0].chain).toEqual(['local/auto']);
  for (const model of ['bedrock/claude', 'Vertex/gemini']) {
    put(join(w.workspace, 'heddle.toml'), `[models]\ndefault = "${model}"`);
    expect((await w.cli(['run', 'go'], { env })).stderr).toContain('only in a trusted workspace');
  }
});

describe('Bedrock', () => {
  const noKeys = { AWS_ACCESS_KEY_ID: '', AWS_SECRET_ACCESS_KEY: '' };
  const keys = `aws_access_key_id = ${AWS.id}\naws_secret_access_key = ${AWS.secret}\n`;
  const aws = (w, name, text) => put(join(w.user, '.aws', name), text);

  test('its API key wins over AWS credentials, and chooses Claude, with its cache markers', async () => {
    const w = await world({ format: 'bedrock', env: { HEDDLE_MODEL: '', AWS_BEARER_TOKEN_BEDROCK: AWS.key } });
    expect((await w.run()).code).toBe(0);
    expect(w.requests[0]).toMatchObject({
      model: 'global.anthropic.claude-sonnet-5-5',
      headers: { 'x-api-key': AWS.key },
    });
    expect(w.requests[0].raw).toContain('cache_control');
  });

  test('a wrong secret is refused once, and the session token is not repeated', async () => {
    const token = 'session-token-123';
    const script = [{ status: 403, error: { message: `x-amz-security-token:${token}` } }];
    const w = await world({ format: 'bedrock', script, env: { AWS_SESSION_TOKEN: token, AWS_REGION: 'eu-west-1' } });
    const wrong = await w.cli(['run', 'go'], { env: { AWS_SECRET_ACCESS_KEY: 'wrong' } });
    expect(wrong.stderr).toMatch(/HTTP 403.*Check AWS_ACCESS_KEY_ID, and its access to this model in eu-west-1/);
    expect(w.model.refused).toHaveLength(1);
    expect((await w.cli(['run', 'go'])).stderr).toContain('x-amz-security-token:[secret hidden');
    expect(w.requests[0].headers['x-amz-security-token']).toBe(token);
  });

  test("a profile signs, in the profile's region, from files with CRLF", async () => {
    const w = await world({ format: 'bedrock', env: { ...noKeys, AWS_PROFILE: 'work' } });
    aws(w, 'credentials', `[work]\n${keys}`.replaceAll('\n', '\r\n'));
    aws(w, 'config', '[profile work]\r\nregion = ap-south-1\r\n');
    expect((await w.run()).code).toBe(0);
    expect(w.requests[0].headers.authorization).toContain('/ap-south-1/bedrock/');
    const { detail } = await statusOf(w, 'bedrock', { AWS_ENDPOINT_URL_BEDROCK_RUNTIME: '' });
    expect(detail).toBe('at https://bedrock-runtime.ap-south-1.amazonaws.com/anthropic/v1');
  });

  test("the settings' profile and region win over the variables, and the profile may run a program", async () => {
    const w = await world({ format: 'bedrock', env: { AWS_SECRET_ACCESS_KEY: 'wrong', AWS_REGION: 'eu-west-1' } });
    put(join(w.user, 'keys.json'), JSON.stringify({ Version: 1, AccessKeyId: AWS.id, SecretAccessKey: AWS.secret }));
    aws(w, 'config', `[profile vault]\ncredential_process = cat ${w.user}/keys.json\n`);
    put(join(w.home, 'config.toml'), '[providers.bedrock]\nprofile = "vault"\nregion = "us-west-2"');
    expect((await w.run()).code).toBe(0);
    expect(w.requests[0].headers.authorization).toContain('/us-west-2/bedrock/');
  });

  test('a role is assumed once for a run, and a refusal of it names the profile', async () => {
    const granted = `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ASIAROLE</AccessKeyId>
<SecretAccessKey>${AWS.secret}</SecretAccessKey><SessionToken>role-token</SessionToken>
<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`;
    let reply = [200, 'text/xml', granted];
    const sts = await tokenServer(() => reply);
    const w = await world({
      format: 'bedrock',
      files,
      script: twoSteps,
      env: { ...noKeys, AWS_ENDPOINT_URL: sts.url },
    });
    aws(w, 'credentials', `[base]\n${keys}`);
    aws(w, 'config', '[default]\nrole_arn = arn:aws:iam::123456789012:role/r\nsource_profile = base\n');
    expect((await w.run()).result).toMatchObject({ answer: 'done' });
    expect(sts.asked).toMatchObject([{ body: expect.stringContaining('Action=AssumeRole') }]);
    expect(w.requests.map(({ headers }) => headers['x-amz-security-token'])).toEqual(['role-token', 'role-token']);

    reply = [
      403,
      'text/xml',
      '<ErrorResponse><Error><Code>AccessDenied</Code><Message>Not you</Message></Error></ErrorResponse>',
    ];
    expect((await w.cli(['run', 'go'])).stderr).toContain('The AWS profile "default" gave no token: Not you.');
  });

  test("a single sign-on's token is renewed and exchanged for keys, and a missing one says to log in", async () => {
    const roleCredentials = {
      accessKeyId: 'ASIASSO',
      secretAccessKey: AWS.secret,
      sessionToken: 't',
      expiration: 4e12,
    };
    const reply = JSON.stringify({ roleCredentials, accessToken: 'renewed', expiresIn: 3600 });
    const portal = await tokenServer(() => [200, 'application/json', reply]);
    const w = await world({ format: 'bedrock', env: { ...noKeys, AWS_ENDPOINT_URL: portal.url } });
    const session = `[sso-session work]\nsso_start_url = ${portal.url}\nsso_region = us-east-1\n`;
    aws(w, 'config', `[default]\nsso_session = work\nsso_account_id = 1\nsso_role_name = r\n${session}`);
    expect((await w.cli(['run', 'go'])).stderr).toContain('aws sso login');

    const stale = {
      accessToken: 'a',
      expiresAt: '2020-01-01T00:00:00Z',
      clientId: 'c',
      clientSecret: 's',
      refreshToken: 'r',
    };
    aws(w, `sso/cache/${createHash('sha1').update('work').digest('hex')}.json`, JSON.stringify(stale));
    expect((await w.run()).result).toMatchObject({ answer: 'done' });
    expect(portal.asked).toMatchObject([
      { url: '/token' },
      { url: expect.stringContaining('role_name=r'), headers: { 'x-amz-sso_bearer_token': 'renewed' } },
    ]);
  });

  test.for([
    [noKeys, /needs credentials\. Set AWS_BEARER_TOKEN_BEDROCK, AWS_PROFILE/],
    [{ ...noKeys, AWS_PROFILE: 'wrok' }, /The AWS profile "wrok" has none/],
    [{ AWS_REGION: 'a.example/#' }, /cannot use "a.example\/#" as its region/],
  ])('says what it lacks before any request (%#)', async ([env, problem]) => {
    const w = await world({ format: 'bedrock', env });
    expect(await w.cli(['run', 'go'])).toMatchObject({ code: 2, stderr: expect.stringMatching(problem) });
  });
});

describe('Vertex', () => {
  const noToken = { CLOUDSDK_AUTH_ACCESS_TOKEN: '', GOOGLE_CLOUD_PROJECT: '' };
  const signIn = (w, json) =>
    put(join(w.user, '.config/gcloud/application_default_credentials.json'), `\ufeff${JSON.stringify(json)}`);

  test("a service account signs its own token, for its own project, and Claude's dated name is kept", async () => {
    const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const private_key = privateKey.export({ type: 'pkcs8', format: 'pem' });
    const w = await world({ format: 'vertexClaude', env: { ...noToken, CLOUD_ML_REGION: 'us-east5' } });
    signIn(w, { type: 'service_account', project_id: 'own', client_email: 'robot@own.example', private_key });
    // Should the library ask for a token after all, the mock gets that request as its proxy.
    const env = { HTTPS_PROXY: w.model.url };
    expect((await w.cli(['run', 'go', '--model', 'vertex/claude-haiku-4-5@20251001'], { env })).code).toBe(0);
    const [{ url, headers }] = w.requests;
    expect(url).toContain('/projects/own/locations/us-east5/publishers/anthropic/models/claude-haiku-4-5@20251001:');
    const [head, claims, signature] = headers.authorization.replace('Bearer ', '').split('.');
    expect(createVerify('sha256').update(`${head}.${claims}`).verify(publicKey, signature, 'base64url')).toBe(true);
    expect(JSON.parse(Buffer.from(claims, 'base64url')).scope).toMatch(/cloud-platform$/);
  });

  test("a person's sign-in is exchanged for a token once in a run, and an expired one says what to do", async () => {
    let reply = [200, 'application/json', JSON.stringify({ access_token: 'fresh-token', expires_in: 3600 })];
    const google = await tokenServer(() => reply);
    const w = await world({ format: 'vertex', files, script: twoSteps, env: noToken });
    const client = { client_id: 'c', client_secret: 's', refresh_token: 'refresh-123', token_url: google.url };
    signIn(w, { type: 'external_account_authorized_user', quota_project_id: 'billed', ...client });
    expect((await w.run()).result).toMatchObject({ answer: 'done' });
    expect(google.asked).toMatchObject([{ body: expect.stringContaining('refresh_token=refresh-123') }]);
    expect(w.requests[1].headers).toMatchObject({
      authorization: 'Bearer fresh-token',
      'x-goog-user-project': 'billed',
    });

    reply = [400, 'application/json', '{"error":"invalid_grant"}'];
    expect((await w.cli(['run', 'go'])).stderr).toMatch(/invalid_grant.*gcloud auth application-default login/);
  });

  test("an impersonated account's tokens are asked for through Heddle's client, which sends loopback to no proxy", async () => {
    const tokens = { access_token: 'own', expires_in: 3600, accessToken: 'robots', expireTime: '2999-01-01T00:00:00Z' };
    const google = await tokenServer(() => [200, 'application/json', JSON.stringify(tokens)]);
    const proxy = await tokenServer(() => [502, 'text/plain', '']);
    const w = await world({ format: 'vertex', env: { CLOUDSDK_AUTH_ACCESS_TOKEN: '', HTTPS_PROXY: proxy.url } });
    const client = { client_id: 'c', client_secret: 's', refresh_token: 'r', token_url: google.url };
    signIn(w, {
      type: 'impersonated_service_account',
      source_credentials: { type: 'external_account_authorized_user', ...client },
      service_account_impersonation_url: `${google.url}/robot:generateAccessToken`,
      endpoint: google.url,
    });
    expect((await w.run()).result).toMatchObject({ answer: 'done' });
    expect(w.requests[0].headers.authorization).toBe('Bearer robots');
  });

  test('a key needs no project', async () => {
    const w = await world({ format: 'vertex', env: { ...noToken, HEDDLE_MODEL: '', GOOGLE_VERTEX_API_KEY: 'k' } });
    expect((await w.run()).code).toBe(0);
    expect(w.requests[0].url).toMatch(/^\/v1beta1\/publishers\/google\/models\/gemini/);
  });

  test.for([
    ['', 'aiplatform.googleapis.com'],
    ['eu', 'aiplatform.eu.rep.googleapis.com'],
    ['europe-west4', 'europe-west4-aiplatform.googleapis.com'],
  ])('the location "%s" is listed at %s', async ([location, host]) => {
    const w = await world({ format: 'vertex', env: { GOOGLE_VERTEX_BASE_URL: '', GOOGLE_CLOUD_LOCATION: location } });
    expect((await statusOf(w, 'vertex')).detail).toBe(
      `at https://${host}/v1beta1/projects/test-project/locations/${location || 'global'}/publishers/google`,
    );
  });

  test.for([
    [noToken, /needs credentials\. Run "gcloud auth/],
    [{ GOOGLE_CLOUD_PROJECT: '' }, /needs a project\. Set GOOGLE_CLOUD_PROJECT/],
    [{ GOOGLE_CLOUD_PROJECT: '../x' }, /cannot use "\.\.\/x" as its project/],
    [{ ...noToken, GOOGLE_APPLICATION_CREDENTIALS: 'a.txt' }, /a\.txt: it holds no Google credentials/],
    [{ ...noToken, GOOGLE_APPLICATION_CREDENTIALS: 'gone.json' }, /gone\.json: ENOENT/],
  ])('says what it lacks before any request (%#)', async ([env, problem]) => {
    const w = await world({ format: 'vertex', files, env, binary: true });
    expect(await w.cli(['run', 'go'])).toMatchObject({ code: 2, stderr: expect.stringMatching(problem) });
  });
});

test('Azure takes an Entra token in place of a key, and Claude there takes the key in its own header', async () => {
  const w = await world({ format: 'azure' });
  await w.cli(['run', 'go'], { env: { AZURE_OPENAI_API_KEY: '', AZURE_OPENAI_AD_TOKEN: 'entra' } });
  await w.run('--model', 'azure/claude-opus-5');
  expect(w.requests).toMatchObject([
    { headers: { authorization: 'Bearer entra' } },
    { url: '/anthropic/v1/messages', headers: { 'x-api-key': 'test-azure-key' } },
  ]);
});
