import { mkdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { expectGrowth } from '../support/conversation.js';
import { call } from '../support/model-server.js';
import { bodyOf, githubToken, leaksIn, MARKER, privateKey, random } from '../support/secrets.js';
import { serve } from '../support/served.js';
import { initRepository, sh, stepping } from '../support/steps.js';
import { hasSandbox, put, requiresSandbox, world } from '../support/world.js';

const [KEY, OTHER, PASSWORD] = [random('key', 57), random('other'), random('password', 14)];
const ALL = { KEY, OTHER, PASSWORD };
const dotenv = (key, other, password, weak) => `# Local settings
PORT=3000
DEBUG=true
APP_URL=https://shop.example.com/app
API_KEY=${key}
export SESSION_SECRET="${other}" # rotate in May
DATABASE_URL=postgres://shop:${password}@db.internal:5432/shop
DB_PASSWORD=${weak}
MAIL_PASSWORD=
STRIPE_KEY=your-key-here
TOKEN_TTL=3600
SSL_KEY_FILE=./certs/dev.key
GOOGLE_APPLICATION_CREDENTIALS=service-account.json
# Note the key: ask Sam
`;
const ENV = dotenv(KEY, OTHER, PASSWORD, 'postgres');
const SEEN = dotenv(MARKER, MARKER, MARKER, MARKER);
const read = (path, more) => call('read_file', { path, ...more });
const edit = (old, fresh, more) => call('edit_file', { path: '.env', old, new: fresh, ...more });
const write = (path, content) => call('write_file', { path, content });
const config = hasSandbox ? {} : { sandbox: { mode: 'none' } };

/** A run in this process, whose model takes these steps. */
async function ran(steps, files = { '.env': ENV }, { goal = 'Go.', settings, ...options } = {}) {
  const w = await stepping(steps, { files });
  const heddle = await w.open({ config: { ...config, ...settings } });
  const events = [];
  const result = await heddle.run(goal, { ...options, onEvent: (event) => events.push(event) });
  const live = events.flatMap(({ type, text }) => (type === 'output.delta' ? text : [])).join('');
  return { ...w, heddle, events, result, live, sent: () => w.allRequests.map(({ raw }) => raw).join('\n') };
}

describe('what is hidden', () => {
  test('read_file and cat show names and harmless values, and commands get the real file', async () => {
    const w = await ran([
      read('.env'),
      sh('cat .env'),
      sh('set -a; . ./.env; echo "$(printf %s $API_KEY | wc -c) $API_KEY"'),
    ]);
    expect(w.results()).toEqual([SEEN.trimEnd(), SEEN.trimEnd(), `57 ${MARKER}`]);
    expect(leaksIn([w.sent(), w.events], ALL)).toEqual([]);
  });

  test('a weak value is hidden in its line, and stays a word everywhere else', async () => {
    const notes = 'We use postgres.\nimage: postgres\nDB_PASSWORD=postgresql\nmy_shop_project shop_session_cookie';
    const env = `${ENV}DB_NAME=my_shop_project\nROOT_PASSWORD=my_shop_project\nSESSION_COOKIE=shop_session_cookie\n`;
    const w = await ran([read('notes'), call('grep', { pattern: '(DB|ROOT)_PASS', path: '.env' })], {
      '.env': env,
      notes,
    });
    expect(w.results()).toEqual([notes, `.env:8: DB_PASSWORD=${MARKER}\n.env:16: ROOT_PASSWORD=${MARKER}`]);
  });

  test.for([
    ['services/api/.env.production', 'JWT_SECRET=#'],
    ['prod.env', "UNNAMED='#'"],
    ['.envrc', 'export SIGNING_KEY=#'],
    ['.dev.vars', 'TOKEN = "#"'],
    ['.env.local', 'DB=Server=a;User Id=b;Password=#;Timeout=5'],
    ['.env.hooks', 'ALERT_WEBHOOK_URL=https://chat.example.com/hooks/#'],
    ['.npmrc', 'registry=https://npm.example.com/\n//npm.example.com/:_authToken=#'],
    ['.pypirc', '[pypi]\nusername = me\npassword = #'],
    ['.netrc', 'machine example.com login me password #'],
    ['.pgpass', 'localhost:5432:shop:me:#'],
    ['config/secrets.yml', 'production:\n  secret_key_base: #\n  host: example.com'],
    ['credentials.json', '{"installed":{"project_id":"shop","client_secret":"#"}}'],
    ['prod.tfvars', 'region = "eu-west-1"\ndb_password = "#"'],
    ['config/master.key', '#'],
    ['secrets/db_password.txt', '#'],
    ['.env~', 'RPC_URL=https://eth.example.com/v2/#'],
    ['.env_prod', 'API_TOKEN_USER=#'],
    ['env.local', 'UNNAMED=#'],
    ['local.settings.json', '{"Values":{"Storage":"#"}}'],
    ['android/key.properties', 'storePassword=#'],
    ['terraform.tfstate', '{"attributes":{"result":"#"}}'],
  ])('the secret in %s is hidden there, and in a log', async ([path, template]) => {
    const files = { [path]: `${template.replace('#', OTHER)}\n`, 'app.log': `refused ${OTHER}.` };
    const w = await ran([read('app.log'), read(path)], files);
    expect(w.results()).toEqual([`refused ${MARKER}.`, template.replace('#', MARKER)]);
  });

  test('tokens, private keys and passwords in addresses are known in any file', async () => {
    const pem = privateKey();
    const lines = [
      `token = "${githubToken('a')}"`,
      `${'sk-ant'}-api03-${random('b', 90)}`,
      `${'AKIA'}${random('c', 16).toUpperCase()}`,
      `redis://:${PASSWORD}@cache:6379`,
      `curl -H "Authorization: Bearer ${OTHER}"`,
    ];
    const files = { a: lines.join('\n'), 'b.py': `KEY = """${pem}"""\n`, c: JSON.stringify({ pem }) };
    const middle = call('grep', { pattern: bodyOf(pem)[4].match(/[a-z\d]{4}/i)[0], path: 'b.py' });
    const w = await ran(
      [sh('tail -n 6 b.py'), read('b.py', { offset: 5, limit: 2 }), read('a'), read('c'), middle],
      files,
    );
    expect(w.results()[1]).toContain(`${MARKER}\n${MARKER}\n[Lines 5-6 of ${pem.split('\n').length}.`);
    expect(w.results()[2]).toBe(
      `token = "#"\n#\n#\nredis://:#@cache:6379\ncurl -H "Authorization: Bearer #"`.replaceAll('#', MARKER),
    );
    expect(leaksIn(w.sent(), { ...bodyOf(pem) })).toEqual([]);
  });

  test('ordinary source, fixtures and templates are left alone', async () => {
    const source = [
      'const password = process.env.DB_PASSWORD;',
      'token = "test-token-123"',
      'postgres://user:password@localhost/db https://user:pass@example.com https://a:$TOKEN@github.com/a/b',
      'http://localhost:3000/@scope/name ssh://git@github.com/a/b',
      `if (text.startsWith('-----BEGIN ${'PRIVATE'} KEY-----')) return 'sk-learn-is-a-library-for-machine-learning';`,
      `integrity sha512-${random('d', 86)}== ${'AKIA'}IOSFODNN7EXAMPLE ghp_${'x'.repeat(36)}`,
    ].join('\n');
    const example = 'API_KEY=abcd1234efgh\nDB_PASSWORD=secret';
    const w = await ran([read('secrets.ts'), read('.env.example')], { 'secrets.ts': source, '.env.example': example });
    expect(w.results()).toEqual([source, example]);
  });

  test('a file that is made or changed in mid-run counts at once, deep in a large tree too', async () => {
    const w = await stepping([
      sh('mkdir -p new/er && echo "A_SECRET=$(rev seed)" > new/er/.env && cut -d= -f2 new/er/.env'),
      (w) => put(join(w.workspace, 'f/999/.env'), `TOKEN=${KEY}\n`),
      sh('cd f/999 && cut -d= -f2 .env'),
      sh('cut -d= -f2 f/*/deep/.env'),
    ]);
    for (let i = 0; i < 1000; i++) mkdirSync(join(w.workspace, `f/${i}`), { recursive: true });
    put(join(w.workspace, 'f/900/deep/.env'), `TOKEN=${PASSWORD}\n`);
    put(join(w.workspace, 'seed'), `${[...OTHER].reverse().join('')}\n`);
    await (await w.open({ config })).run('Go.');
    expect(w.results()).toEqual([MARKER, MARKER, MARKER]);
  });

  test("a token in a git remote's address is in no request, report or export", async () => {
    const w = await stepping([sh('git remote -v; cat remote'), read('.git/config')], { files: { remote: OTHER } });
    initRepository(w.workspace)('remote', 'add', 'origin', `https://me:${OTHER}@git.example.com/a.git`);
    const heddle = await w.open({ config: { sandbox: { mode: 'none' } } });
    await heddle.run('Go.');
    expect(w.results()[0]).toContain(`https://me:${MARKER}@git.example.com/a.git`);
    const report = await heddle.invoke('runs report', { out: '-' });
    const exported = await heddle.invoke('sessions export', { session: 'last', out: '-' });
    expect([report.kind, exported.kind]).toEqual(['produced', 'produced']);
    expect(leaksIn([w.allRequests.map(({ raw }) => raw), report, exported], ALL)).toEqual([]);
  });

  test("cloud credentials are hidden from the model, and stay in a host command's environment", async () => {
    const env = { AWS_SECRET_ACCESS_KEY: OTHER, AWS_SESSION_TOKEN: KEY };
    const w = await stepping(
      [sh('echo $AWS_SECRET_ACCESS_KEY $(printf %s $AWS_SECRET_ACCESS_KEY | wc -c) $AWS_SESSION_TOKEN')],
      { env },
    );
    await w.run('--sandbox', 'none');
    expect(w.results()).toEqual([`${MARKER} 32 ${MARKER}`]);
  });

  test('a secret in the goal is hidden, and the person is told', async () => {
    const w = await ran([], {}, { goal: `Push with ${githubToken('a')}` });
    for (const { raw } of w.allRequests) expect(raw).toContain(`Push with ${MARKER}`);
    expect(w.requests[0].said.join()).toContain(`Push with ${MARKER}`);
    expect(w.events.find(({ type }) => type === 'notice').message).toContain('put it in a file such as .env');
  });

  test('text that is made to be slow to search is not', async () => {
    const units = [
      'eyJ',
      'sk-',
      '://',
      '://a:',
      'a=',
      'a="',
      'TOKEN=',
      `-----BEGIN ${'PRIVATE'} KEY-----`,
      ':',
      ' ',
      '=',
      'a.b:',
      'a: |\n ',
    ];
    const text = units.map((unit) => unit.repeat(90_000 / unit.length)).join('\n');
    const w = await ran([read('.env'), read('a')], { '.env': text, a: text });
    expect(w.result.stop).toBe('answered');
  });
});

describe('names and shapes', () => {
  const STRONG = 'Tr0ub4dor!x';
  /** In a template, «» marks what is hidden. */
  const real = (template) => template.replace(/[«»]/g, '');
  const seen = (template) => template.replace(/«[^»]*»/g, MARKER);

  test.for([
    ['.env', `NO_REPLY_PASSWORD=«${STRONG}»\nNO_AUTH=always\nMAX_TOKENS=100_000\nCACHE_BYPASS=always`],
    ['.env', `DBPASS=«${STRONG}»\nAPI_SECRETS=«a-${STRONG}»\nPASSWORDS=«hunter2»\nTOKENS=«${KEY},${OTHER}»`],
    ['.env', 'MNEMONIC="«legal winner thank year wave»"\nDB_PASSWORD=«Enter_Sandman99»\nA_KEY=enter_your_key'],
    ['.env', `AUTH_HEADER="«Bearer ${KEY}»"\nTOKEN_HEADER=X-Api-Token\nAUTH_CLIENT_ID=${OTHER}`],
    ['.env', `DB=me:«${STRONG}»@tcp(db:3306)/a`],
    ['.env', `A_PASSWORD="«${STRONG}»\nB_PASSWORD="«hunter2»"\nPORT=1`],
    ['secrets.yml', `password: |\n  «${STRONG}»\nhost: a\nsecret:\n  «hunter2»\nnote: |\n  Ask Sam`],
    ['secrets.yml', `- name: DB_PASSWORD\n  value: «${STRONG}»\n- name: DB_HOST\n  value: db.internal`],
    ['docker-compose.yml', `  POSTGRES_PASSWORD: «${OTHER}»\n  API_KEY: "«${KEY}»"\n  DB_PASSWORD: postgres`],
    ['appsettings.json', `{"Db":"Server=a;Password=«${OTHER}»;"}`],
    ['a.js', 'x = { API_KEY: import.meta.env.VITE_S3_API_KEY };\nprocess.env: token = readTheToken2()'],
    [
      'a.sh',
      'DB_PASSWORD=$(cat /run/pw1)\nAPI_SECRET="$1$SUFFIX_2"\nA_SECRET=settings.shop_value\nB_SECRET=load_value(1)',
    ],
  ])('%s is read as it should be (%#)', async ([path, template]) => {
    const w = await ran([read(path)], { [path]: real(template) });
    expect(w.results()).toEqual([seen(template)]);
  });

  test.for([
    ['.env', 'DB_PASSWORD="Xk9\\$mP2qL7vw"', '«Xk9$mP2qL7vw»'],
    ['.env', 'DB=postgres://me:Xk9%40mP2qL7vw@h/a', '«Xk9@mP2qL7vw»'],
    ['.env', `API_KEYS=${KEY},${OTHER}`, `«${OTHER}» «${KEY}»`],
    ['.env', `AUTH_TOKEN="Bearer ${KEY}"\nAPP_KEY=base64:${OTHER}=`, `Bearer of «${KEY}», base64 «${OTHER}=»`],
    ['.env', 'DB_PASSWORD=Xk9#mP2', `{ DB_PASSWORD: '«Xk9#mP2»' } {"DB_PASSWORD":"«Xk9#mP2»"}`],
    ['.env', 'DB_PASSWORD=sunflowers', 'declare -x DB_PASSWORD="«sunflowers»"\n DB_PASSWORD: «sunflowers»\nsunflowers'],
    [
      '.env',
      'DB_PASSWORD=sunflowerField',
      'mysql -p«sunflowerField» «sunflowerField» sunflowerFields my_sunflowerField',
    ],
    [
      '.env',
      'TOKEN_STORAGE_KEY=refreshToken\nCACHE_KEY=products_v2',
      'refreshToken products_v2 CACHE_KEY=«products_v2»',
    ],
    ['.env', `API_KEY=\${API_KEY:-${KEY}}\nAPP_KEY=base64:${OTHER}=`, `«${KEY}» «${OTHER}»`],
    ['.env', 'PASSWORD_HASHER=argon2id', 'import argon2id\nSECRET_KEY=YOURSECRETKEYGOESHERE'],
    ['k8s/external-secret.yaml', '- secretKey: DATABASE_URL', 'process.env.DATABASE_URL'],
    ['locales/en/credentials.json', '{"token":"Authentication"}', 'Authentication AuthenticationError'],
  ])('what %s holds (%s) is known in other forms, and takes no word with it', async ([path, text, template]) => {
    const w = await ran([read('log')], { [path]: text, log: real(template) });
    expect(w.results()).toEqual([seen(template)]);
  });

  test.for([
    'git show HEAD~1:.env',
    'git grep -E "KEY|PASS" HEAD~1',
    'git grep -nE "KEY|PASS" old/v1.0',
    'git log -p | grep -iE "pass|key"',
    'git log -p --no-prefix',
    'git -c diff.mnemonicPrefix=true diff HEAD~1',
  ])('a .env that is only in history is hidden in %s', async (command) => {
    const w = await stepping([sh(command)], { files: { '.env': `DB_PASSWORD=${STRONG}\nSTRIPE_KEY=${OTHER}\n` } });
    const git = initRepository(w.workspace);
    git('add', '-f', '.env');
    git('commit', '--allow-empty', '-m', 'Add');
    git('tag', 'old/v1.0');
    git('rm', '.env');
    git('commit', '-m', 'Remove');
    await (await w.open({ config })).run('Go.');
    for (const name of ['DB_PASSWORD', 'STRIPE_KEY']) expect(w.results()[0]).toContain(`${name}=${MARKER}`);
    expect(leaksIn(w.results(), { STRONG, OTHER })).toEqual([]);
  });

  test.for([
    'diff --git .env .env\n-DB_PASSWORD=«hunter2»',
    'diff --git c/my app/.env w/my app/.env\n-DB_PASSWORD=«hunter2»',
    'diff --git old/.env new/.env\n-DB_PASSWORD=«hunter2»',
    'HEAD~1:.env:DB_PASSWORD=«hunter2»',
    'origin/main:api/.env:3:DB_PASSWORD=«hunter2»',
    'secrets.yml:  password: «hunter2»',
    '.env.example:DB_PASSWORD=hunter2',
  ])('a weak value is judged by the path that is printed with it: %s', async (template) => {
    const w = await ran([sh('cat log')], { log: real(template) });
    expect(w.results()).toEqual([seen(template)]);
  });

  test("an example's defaults are hidden only in the secret file, unless they look random", async () => {
    const example = 'JWT_SECRET=correct-horse-battery\nDB_PASSWORD=postgres';
    const files = { '.env.example': example, a: 'x ?? "correct-horse-battery"' };
    const w = await ran([sh('cp .env.example .env'), read('.env'), read('.env.example'), read('a')], files);
    expect(w.results().slice(1)).toEqual([`JWT_SECRET=${MARKER}\nDB_PASSWORD=${MARKER}`, example, files.a]);
    const copied = await ran([read('a')], { '.env': ENV, '.env.example': ENV, a: KEY });
    expect(copied.results()).toEqual([MARKER]);
  });
});

describe('before any clipping', () => {
  const padded = (length) => `${'. '.repeat(length).slice(0, length)}`;

  test("grep's cut, and read_file's of a long line", async () => {
    const lines = Array.from({ length: 60 }, (_, i) => `needle ${padded(236 + i)}${KEY} ${padded(400)}`);
    const long = Array.from({ length: 2000 }, () => KEY).join(' ');
    const w = await ran([call('grep', { pattern: 'needle' }), read('long')], {
      '.env': ENV,
      a: lines.join('\n'),
      long,
    });
    expect(w.results()[0]).toContain(`${MARKER}…`);
    expect(leaksIn(w.sent(), ALL)).toEqual([]);
  });

  test("the shell's two ends, and the pages of a job", async () => {
    const token = githubToken('a');
    const pages = [3, 20, 70, 40_001].map((offset) => call('job', { id: 1, offset }));
    const w = await ran([sh('cat a'), ...pages], { '.env': ENV, a: `${KEY} ${token}\n`.repeat(1000) });
    expect(w.results()[0]).toContain('bytes left out');
    expect(leaksIn([w.sent(), w.events], { KEY, token })).toEqual([]);
  });

  test('output that comes a piece at a time, and a job that has printed half of a key', async () => {
    const token = githubToken('a');
    const slowly = 'fold -w 5 a | while read -r piece; do printf %s "$piece"; sleep 0.01; done; echo';
    const w = await ran([sh(slowly), sh('head -c 30 a; sleep 600', { background: true })], {
      '.env': ENV,
      a: `${KEY},${token},end\n`,
    });
    // The first letters of a vendor's prefix say nothing yet.
    expect(w.live.replaceAll(MARKER, '#')).toMatch(/^#,g?h?p?#,end\n/);
    expect(leaksIn([w.sent(), w.live], { KEY, token })).toEqual([]);
  });

  test("a check's output", async () => {
    const w = await ran([write('b', 'b')], { '.env': ENV, a: `${KEY}\n`.repeat(500) }, { check: ['cat a; false'] });
    expect(w.result.receipt.checks[0].output).toContain('characters left out');
    expect(leaksIn([w.sent(), w.events], ALL)).toEqual([]);
  });

  test('earlier requests do not change when a secret is learnt', async () => {
    const learn = (w) => put(join(w.workspace, '.env'), `TOKEN=${OTHER}\n`);
    const w = await ran([read('a'), learn, read('a'), read('a')], { a: OTHER, 'AGENTS.md': `Build ${OTHER}.` });
    await w.heddle.run('Again.', { session: 'last' });
    expect(w.requests.at(-1).results).toEqual([OTHER, MARKER, MARKER]);
    expectGrowth(w.requests);
  });
});

describe('the marker never replaces a value', () => {
  test.for([
    ['beside a secret', edit('PORT=3000', 'PORT=4000'), ENV.replace('3000', '4000')],
    [
      'through one',
      edit(`API_KEY=${MARKER}\n`, `A=1\nAPI_KEY=${MARKER}\nB=2\n`),
      ENV.replace(/API_KEY.*\n/, 'A=1\n$&B=2\n'),
    ],
    [
      'that renames one',
      edit(`API_KEY=${MARKER}`, `SHOP_KEY="${MARKER}"`),
      ENV.replace(/API_KEY=(.*)/, 'SHOP_KEY="$1"'),
    ],
    [
      'with the released marker',
      edit('API_KEY=[key hidden by Heddle]', 'K=[key hidden by Heddle]'),
      ENV.replace('API_KEY', 'K'),
    ],
    ['of a word that a secret spells', edit('postgres', 'mysql', { all: true }), ENV.replace('postgres:', 'mysql:')],
    ['of a word that the marker has', edit('value', 'x', { all: true }), ENV],
    ['that removes one', edit(`API_KEY=${MARKER}\n`, ''), ENV.replace(/API_KEY.*\n/, '')],
    ['that makes one up', edit('PORT=3000', `PORT=${MARKER}`), ENV],
    ['that misses', edit('API_KEY=abc', 'API_KEY=def'), ENV],
    ['of the whole file', write('.env', SEEN.split('\n').reverse().join('\n')), ENV.split('\n').reverse().join('\n')],
    ['of the whole file, with a new name', write('.env', SEEN.replace('API_KEY', 'NEW_KEY')), ENV],
  ])('an edit %s', async ([, step, after]) => {
    const w = await ran([read('.env'), step]);
    expect(w.read('.env')).toBe(after);
    expect(leaksIn(w.sent(), ALL)).toEqual([]);
  });

  test('values under the same name keep their sections, and a private key its lines', async () => {
    const section = (name, value) => `${name}:\n  password: ${value}\n`;
    const pem = privateKey();
    const back = (_w, { results }) => write('a.py', `# New\n${results.at(-1)}\n`);
    const w = await ran([write('secrets.yml', section('b', MARKER) + section('a', MARKER)), read('a.py'), back], {
      'secrets.yml': section('a', KEY) + section('b', OTHER),
      'a.py': pem,
    });
    expect(w.read('secrets.yml')).toBe(section('b', OTHER) + section('a', KEY));
    expect(w.read('a.py')).toBe(`# New\n${pem}`);
  });

  test('it is not written to another file, nor run in a command', async () => {
    const w = await ran(
      [
        write('.env.local', SEEN),
        call('edit_file', { path: 'a', old: 'a', new: `API_KEY=${MARKER}` }),
        sh(`cat > .env <<'END'\n${SEEN}END`),
        call('python', { code: `open('.env', 'w').write('API_KEY=[key hidden by Heddle]')` }),
      ],
      { '.env': ENV, a: 'a' },
    );
    expect([w.has('.env.local'), w.read('a'), w.read('.env')]).toEqual([false, 'a', ENV]);
    for (const result of w.results().slice(0, 2))
      expect(result).toMatch(/nothing was written.*copy the file with the shell/);
    for (const result of w.results().slice(2)) expect(result).toMatch(/Nothing was run.*use edit_file/);
  });

  test("what the model writes itself, and the user's check, are run as they are", async () => {
    const fixture = `${githubToken('a')} postgres://me:${PASSWORD}@db/a`;
    const w = await ran(
      [write('fixture', fixture)],
      {},
      { check: [`grep -F 'me:${PASSWORD}@' fixture # a://me:${PASSWORD}@db`] },
    );
    expect(w.read('fixture')).toBe(fixture);
    expect(w.result.receipt.checks).toMatchObject([{ passed: true }]);
  });
});

describe('allowing a file', () => {
  const token = githubToken('a');
  const files = {
    'test/.env': `TOKEN=${token}\nPASSWORD=${random('shown')}`,
    '.env': ENV,
    'test/a.js': githubToken('b'),
  };
  const steps = [sh('cat test/.env'), read('test/a.js'), read('.env')];

  test.for([{ showSecrets: ['test/.env', 'test/a.js'] }, { settings: { secrets: { show: ['test'] } } }])(
    'a person can, and the others stay hidden (%#)',
    async (options) => {
      const w = await ran(steps, files, options);
      expect(w.results()).toEqual([files['test/.env'], files['test/a.js'], SEEN.trimEnd()]);
    },
  );

  test("a model cannot, by copying into one or by the workspace's settings, and nor can a client", async () => {
    const w = await ran([sh('cp .env test/.env'), read('test/.env')], files, { showSecrets: ['test'] });
    expect(leaksIn(w.sent(), ALL)).toEqual([]);
    const server = await serve(w);
    expect((await server.post('/v1/runs', { goal: 'Go.', showSecrets: ['.env'] })).status).toBe(403);
    put(join(w.workspace, 'heddle.toml'), '[secrets]\nshow = [".env"]\n');
    expect((await w.cli(['run', 'Go.'])).stderr).toContain('secrets.show applies only in a trusted workspace');
  });

  test('a prompt for the network says that secrets could be sent', async (context) => {
    requiresSandbox(context);
    const w = await stepping([sh('true', { network: true })]);
    const asked = [];
    await (await w.open({ approve: ({ summary }) => asked.push(summary) < 0 })).run('Go.');
    expect(asked).toEqual([expect.stringContaining('secrets too')]);
  });
});

describe('what leaves', () => {
  test('a report and a diff over HTTP hide old values too, and a piped diff is exact', async () => {
    const w = await ran([sh("sed -i '/API_KEY/d; s/^DB_PASSWORD=.*/A=1/' .env; echo B=2 >> .env")]);
    const out = join(w.folder, 'report.html');
    await w.cli(['runs', 'report', '--out', out]);
    expect(statSync(out).mode & 0o777).toBe(0o600);
    const server = await serve(w);
    const { patch } = (await server.get('/v1/runs/last/diff?binary=true')).body;
    expect(patch).toContain(`\n-API_KEY=${MARKER}\n`);
    expect(patch).toContain(`\n-DB_PASSWORD=${MARKER}\n+A=1\n`);
    expect(readFileSync(out, 'utf8')).toContain(`API_KEY=${MARKER}`);
    expect(leaksIn([patch, readFileSync(out, 'utf8')], ALL)).toEqual([]);
    expect((await w.cli(['runs', 'diff'])).stdout).toContain(`\n-API_KEY=${KEY}\n`);
  });

  test('a run that was stored with a secret gives none away, from any folder', async () => {
    const w = await ran([read('a')], { a: `It is ${OTHER}` });
    expect(w.results()).toEqual([`It is ${OTHER}`]);
    put(join(w.workspace, '.env'), ENV);
    const { runId, sessionId } = w.result;
    const server = await serve(w);
    const given = [
      (await w.cli(['runs', 'report', runId, '--out', '-'], { cwd: w.user })).stdout,
      (await w.cli(['sessions', 'export', sessionId, '--out', '-'], { cwd: w.user })).stdout,
      JSON.stringify((await server.get(`/v1/runs/${runId}`)).body),
      JSON.stringify(await server.events(runId)),
      JSON.stringify((await server.post('/v1/commands/recall', { query: 'read_file result It is' })).body),
    ];
    for (const text of given.slice(0, 4)) expect(text).toContain(`It is ${MARKER}`);
    expect(leaksIn(given, ALL)).toEqual([]);
  });

  test('a key in an indexed file reaches no ask, --each or search, even if it was indexed first', async () => {
    const files = { 'docs/a.md': `The deploy key is ${KEY} today.`, 'docs/b.md': `The deploy token is ${OTHER} now.` };
    const w = await world({ files, script: () => 'Unknown.', env: { HEDDLE_API_KEY: KEY, HEDDLE_EMBEDDER: 'none' } });
    await w.cli(['index', 'docs']);
    put(join(w.workspace, '.env'), `TOKEN=${OTHER}`);
    await w.cli(['ask', 'deploy key token']);
    await w.cli(['ask', '--each', 'deploy key token']);
    const found = (await (await serve(w)).post('/v1/commands/search', { query: 'deploy' })).body;
    const sent = w.allRequests.map(({ raw }) => raw).join();
    for (const text of [sent, JSON.stringify(found)]) {
      expect(text).toContain(`key is ${MARKER} today`);
      expect(text).toContain(`token is ${MARKER} now`);
    }
    expect(leaksIn([sent, found], ALL)).toEqual([]);
  });
});

test("a passphrase is hidden before a check's output is cut", async (context) => {
  requiresSandbox(context);
  const phrase = 'purple otters juggle 7 lanterns';
  const files = { '.env': `PASSPHRASE="${phrase}"\n`, a: `${phrase}\n`.repeat(500) };
  const w = await ran([write('b', 'b')], files, { check: ['cat a; false'] });
  expect(w.result.receipt.checks[0].output).toContain('characters left out');
  expect(w.result.receipt.checks[0].output).not.toMatch(/purple|lanterns/);
});

test("the secrets in a skill's folder are hidden too", async (context) => {
  requiresSandbox(context);
  const steps = [
    call('read_skill', { name: 'deploy', path: '.env' }),
    (w) => sh(`cut -d= -f2 ${w.home}/skills/deploy/.env`),
  ];
  const w = await stepping(steps);
  put(join(w.home, 'skills/deploy/SKILL.md'), '---\nname: deploy\ndescription: Deploys.\n---\nDeploy.');
  put(join(w.home, 'skills/deploy/.env'), `DEPLOY=${OTHER}\n`);
  await w.run();
  expect(w.results().map((text) => text.trim())).toEqual([`DEPLOY=${MARKER}`, MARKER]);
});
