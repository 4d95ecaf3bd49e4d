import {
  chmodSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { seatbeltArgs } from '../../src/workspace/sandbox/seatbelt.ts';
import { launcher } from '../support/build.js';
import { machine, putProgram } from '../support/machine.js';
import { call } from '../support/model-server.js';
import { initRepository, sh, stepping } from '../support/steps.js';
import { put, requiresSandbox, start } from '../support/world.js';

beforeEach(requiresSandbox);

function link(target, path) {
  mkdirSync(join(path, '..'), { recursive: true });
  symlinkSync(target, path);
}

function hardLink(target, path) {
  mkdirSync(join(path, '..'), { recursive: true });
  linkSync(target, path);
}

describe('settings', () => {
  const HOME = {
    '.npmrc': [
      '\uFEFFregistry=https://ada:SECRET@npm.example/',
      '//npm.example/:_authToken=SECRET',
      '//npm.example:8080/:_password = "SECRET"',
      '_auth=SECRET==',
      '; old: SECRET',
      '@corp:registry=https://corp.example/npm/',
      'save-exact=true',
    ].join('\r\n'),
    '.config/pip/pip.conf':
      '[global]\nindex-url: https://SECRET@pypi.example/simple\nproxy = ada:SECRET@proxy:3128\nextra-index-url =\n  https://ada:SEC@SECRET@more.example/simple?token=SECRET\n',
    '.config/uv/uv.toml': '[[index]]\nurl = "https://ada:SECRET@uv.example/simple"\ndefault = true # SECRET',
    '.config/pnpm/config.yaml':
      'saveExact: true\nregistries:\n  default: https://ada:SECRET@pnpm.example/\nauthToken: SECRET',
    '.config/pnpm/auth.ini': '//npm.example/:_authToken=SECRET',
    '.config/go/env': 'GOPROXY=https://ada:SECRET@go.example,https://SECRET@two.example,direct\nGOAUTH=echo SECRET',
    '.cargo/config.toml':
      '[registry]\ntoken = "SECRET"\n[registries.auth-team]\nindex = "sparse+https://crates.example/"\ntoken = "SECRET"\n[env]\nAPI_KEY = { value = "SECRET" }\n[build]\njobs = 3',
    '.cargo/credentials.toml': '[registry]\ntoken = "SECRET"',
    '.m2/settings.xml':
      '<settings><!-- SECRET --><servers><server><id>a</id><username>SECRET</username></server></servers><proxies><proxy><host>proxy.example</host><password><![CDATA[SECRET]]></password></proxy></proxies><mirrors><mirror><url>https://ada:SECRET@maven.example/?a&amp;b</url></mirror></mirrors><profiles><profile><properties><sonar.login>SECRET</sonar.login></properties></profile></profiles></settings>',
    '.m2/settings-security.xml': 'SECRET',
    '.gradle/gradle.properties':
      'org.gradle.jvmargs=-Xmx1g -Dhttp.proxyPassword=SECRET\nnexus = SECRET\nsigningKey=line\\\n  SECRET\nsystemProp.https.proxyPassword:SECRET\nrepo=https\\://ada:SECRET@gradle.example/',
    '.gradle/init.d/repo.gradle': `maven { url 'https://init.example/'; credentials { password "SECRET" } } // SECRET`,
  };

  test("registries' settings apply, and no credential in a file or a variable is seen", async () => {
    const env = {
      PIP_INDEX_URL: 'https://ada:SECRET@env.example/simple',
      UV_INDEX_CORP_PASSWORD: 'SECRET',
      UV_PUBLISH_TOKEN: 'SECRET',
      CARGO_REGISTRIES_CORP_TOKEN: 'SECRET',
      CARGO_REGISTRIES_CORP_INDEX: 'sparse+https://variable.example/',
      NPM_CONFIG__AUTH: 'SECRET',
      NPM_TOKEN: 'SECRET',
      MAVEN_OPTS: '-Xmx1g -Drepo.password=SECRET',
    };
    const m = await machine({ home: HOME, env });
    const seen = await m.inside('find ~ -type f -exec cat {} +; env; cat /proc/[0-9]*/environ | tr "\\0" " "');
    expect(seen).not.toContain('SECRET');
    for (const kept of [
      'registry=https://npm.example/\n@corp:registry=https://corp.example/npm/\nsave-exact=true\n',
      'index-url: https://pypi.example/simple\nproxy = proxy:3128\nextra-index-url =\n  https://more.example/simple',
      'url = "https://uv.example/simple"',
      'saveExact: true\nregistries:\n  default: https://pnpm.example/\n',
      'GOPROXY=https://go.example,https://two.example,direct',
      '<host>proxy.example</host>',
      '<url>https://maven.example/?a&amp;b</url>',
      'org.gradle.jvmargs=-Xmx1g -Dhttp.proxyPassword=hidden\nnexus=hidden\n',
      'repo=https\\://gradle.example/',
      "url 'https://init.example/'",
      'PIP_INDEX_URL=https://env.example/simple',
      'CARGO_REGISTRIES_CORP_INDEX=sparse+https://variable.example/',
      'MAVEN_OPTS=-Xmx1g',
    ])
      expect(seen).toContain(kept);
    expect(parse(await m.inside('cat ~/.cargo/config.toml'))).toMatchObject({
      registries: { 'auth-team': { index: 'sparse+https://crates.example/' } },
      build: { jobs: 3 },
    });
  });

  test('a file with credentials is replaced wherever a readable folder would show it', async () => {
    const m = await machine({
      home: {
        'tools/cargo/config.toml': '[net]\nretry = 7\n[registry]\ntoken = "SECRET"',
        'tools/cargo/credentials.toml': 'token = "SECRET"',
        'node/bin/x': '',
        'node/lib/x': '',
        'node/etc/npmrc': 'fund=false\n_authToken=SECRET',
      },
    });
    put(join(m.home, 'config.toml'), '[sandbox]\nread = ["~/tools"]');
    Object.assign(m.env, { CARGO_HOME: join(m.user, 'tools/cargo'), PATH: `${m.env.PATH}:${m.user}/node/bin` });
    const seen = await m.inside('cat ~/tools/cargo/* ~/node/etc/npmrc');
    expect(seen).toMatch(/retry = 7.*fund=false/s);
    expect(seen).not.toContain('SECRET');
  });

  test('a file that cannot be parsed is left out, and named', async () => {
    const w = await stepping([sh('cat ~/.cargo/config.toml; echo ran')]);
    put(join(w.user, '.cargo/config.toml'), 'token = SECRET');
    const { stderr, stdout } = await w.run();
    expect(stderr).toMatch(/goes without .*config\.toml, because it cannot be read as toml/);
    expect([w.results()[0], stdout + stderr]).toEqual([
      expect.stringMatching(/^\s*ran$/),
      expect.not.stringContaining('SECRET'),
    ]);
  });

  test("git has the user's settings, with the includes that apply, less credentials", async () => {
    const m = await machine({
      home: {
        'git/work': '[user]\nemail = ada@work.example\n[http "https://corp.example"]\nextraHeader = X-Key: SECRET',
        'git/other': '[user]\nemail = ada@other.example',
        'git/excludes': '*.scratch',
        '.config/git/config': '[alias]\nhi = "!echo \\"a\\\\b\\""',
        '.git-credentials': 'https://ada:SECRET@corp.example',
      },
    });
    initRepository(m.workspace)('config', '--remove-section', 'user');
    put(
      join(m.user, '.gitconfig'),
      `[user]\nname = Ada Lovelace\n[core]\nautocrlf = input\nexcludesFile = ~/git/excludes\n[safe]\ndirectory = ${m.user}/git
[includeIf "gitdir:${m.workspace}/"]\npath = git/work\n[includeIf "gitdir:/elsewhere/"]\npath = git/other
[credential]\nhelper = "!echo password=SECRET"\n[github]\ntoken = SECRET\n[commit]\ngpgSign
[url "https://SECRET@corp.example/"]\ninsteadOf = corp:\n[url "ssh://git@corp.example/"]\ninsteadOf = work:`,
    );
    const seen = await m.inside(
      'touch a.scratch b; git status --short; git hi; git config --global -l; find ~ -type f -exec cat {} +; cd /tmp; git init -q new; cd new; git commit -qm x --allow-empty; git log --format="%an <%ae>"',
    );
    expect(seen).toMatch(/^\?\? b\na.*\n/);
    for (const kept of [
      'core.autocrlf=input',
      `safe.directory=${m.user}/git`,
      'url.ssh://git@corp.example/.insteadof=work:',
    ])
      expect(seen).toContain(kept);
    expect(seen).toMatch(/^Ada Lovelace <ada@work\.example>$/m);
    expect(seen).not.toMatch(/SECRET|other\.example/);
  });

  test("a client's certificate is left out, and so is a private key in a file of authorities", async () => {
    const pem = (name) => `${name}\n-----BEGIN RSA PRIVATE KEY-----\nSECRET\n-----END RSA PRIVATE KEY-----\n`;
    const m = await machine({
      home: {
        'certs/client.pem': pem('CLIENT'),
        'certs/ca.pem': pem('AUTHORITY'),
        '.gitconfig':
          '[http]\nsslCert = ~/certs/client.pem\nproxySSLCert = ~/certs/client.pem\nsslCAInfo = ~/certs/ca.pem',
        '.npmrc': 'certfile=~/certs/client.pem\n//npm.example/:certfile=~/certs/client.pem',
      },
    });
    const seen = await m.inside('cat ~/certs/* ~/.npmrc; git config --global -l');
    expect(seen).toMatch(/^AUTHORITY\s+http\.sslcainfo=~\/certs\/ca\.pem\n$/);
  });

  test('credentials are taken out of proxies, aliases and the paths of addresses, and the rest is kept', async () => {
    const cases = [
      ['bob:SECRET@proxy.corp', 'proxy.corp'],
      ['bob:SECRET@proxy', 'proxy'],
      ["https://bob:SECRET'x@host/", 'https://host/'],
      ['https://bob:SE/CRET@host/', 'https://host/'],
      ['!curl -u bob:SECRET https://host/', '!curl -u hidden https://host/'],
      ["!curl -su'bob:SECRET x' --proxy-user bob:SECRET", '!curl -suhidden --proxy-user hidden'],
      ["!curl -H 'X-Api-Key: SECRET' --oauth2-bearer SECRET", "!curl -H 'X-Api-Key: hidden' --oauth2-bearer hidden"],
      ['https://dl.cloudsmith.io/SECRET/corp/python/simple/', 'https://dl.cloudsmith.io/hidden/corp/python/simple/'],
      ['https://host/k3Jx9QmZ2vLp8RtY/simple', 'https://host/hidden/simple'],
      ['https://dl.cloudsmith.io/public/corp/'],
      ['https://host:8080/@corp/MyCompanyReleases2024/3f2a9c1e-77b0-4c1d-9e3a-5b6c7d8e9f01/'],
      ['git@host.example:corp/app'],
      ['push -u origin HEAD:main'],
      ["log --author ada --format='%h: %s' HEAD@{1}"],
    ];
    const m = await machine({
      home: {
        '.gitconfig': `[http]\nproxy = bob:SECRET@proxy.corp\n[alias]\n${cases.map(([value], at) => `a${at} = "${value}"`).join('\n')}`,
        '.config/pip/pip.conf': '[global]\nindex-url = https://dl.cloudsmith.io/SECRET/corp/python/simple/',
        '.gradle/gradle.properties':
          'slack=https\\://hooks.slack.com/services/T0/B0/SECRET\nteamsWebhook=https://host/SECRET',
      },
    });
    expect((await m.inside('git config --global -l')).trim().split('\n')).toEqual([
      'http.proxy=proxy.corp',
      ...cases.map(([value, kept = value], at) => `alias.a${at}=${kept}`),
    ]);
    expect(await m.inside('grep -rs SECRET ~; echo looked')).toBe('looked\n');
  });

  test("a Gradle script loses only the strings in its credentials, and those given to a secret's name", async () => {
    const script = `initscript { dependencies { classpath 'com.auth0:plugin:1.0'; classpath 'a.b:c:1@jar' } }
      maven { name = "corp"; credentials(PasswordCredentials) { username 'SECRET'; password = property("corpPassword") } }
      maven { credentials
        { if (true) { username = "SECRET" } }
        authentication { create<BasicAuthentication>("basic") }; content { includeGroup "com.auth0" } }
      val apiToken: String =
        System.getenv("TOKEN") ?: "SECRET"
      System.setProperty("http.proxyPassword", "SECRET"); ext["signingKey"] = """SECRET"""
      login(user: 'ada', password: 'SECRET'); setPassword("SECRET")
      println "in \${file("x")}"`;
    const home = { '.gradle/init.gradle': `// Pass the mirror's name on\n${script}` };
    const m = await machine({ home });
    expect((await m.inside('cat ~/.gradle/init.gradle')).trim()).toBe(script.replaceAll('SECRET', 'hidden'));
  });

  test("a scope's registry is kept, whatever the scope is called", async () => {
    const npmrc = '@auth0:registry=https://npm.example/\n';
    const yaml = 'registries:\n  "@auth0": https://npm.example/\n';
    const home = { '.npmrc': `${npmrc}@auth0:_authToken=SECRET`, '.config/pnpm/config.yaml': yaml };
    const m = await machine({ home });
    expect((await m.inside('cat ~/.npmrc ~/.config/pnpm/config.yaml')).trim()).toBe((npmrc + yaml).trim());
  });

  test('in a repository of dotfiles, a tracked file that the home folder links to is as it is, and can be changed', async () => {
    const m = await machine({ files: { gitconfig: '# Mine\n[credential]\nhelper = store\n' } });
    initRepository(m.workspace);
    link(join(m.workspace, 'gitconfig'), join(m.user, '.gitconfig'));
    expect(await m.inside('git status --short; sed -i s/Mine/Ours/ gitconfig; head -1 gitconfig')).toBe('# Ours\n');
  });

  test("git's ignore file is left out, and named, if it is too large or unreadable", async () => {
    const m = await machine({ home: { '.config/git/ignore': 'x\n'.repeat(1e6), '.config/git/attributes': '' } });
    chmodSync(join(m.user, '.config/git/attributes'), 0);
    expect(await m.inside('echo ran')).toMatch(
      /^ran\n.*goes without .*git\/ignore.*\n.*goes without .*git\/attributes/,
    );
  });

  test('settings that are in the workspace open nothing outside it', async () => {
    const files = { npmrc: 'cafile=~/diary\nfund=false', gitconfig: '[core]\nexcludesFile = ~/diary' };
    const m = await machine({ home: { diary: 'DIARY=private' }, files });
    link(join(m.workspace, 'npmrc'), join(m.user, '.npmrc'));
    link(join(m.workspace, 'gitconfig'), join(m.user, '.gitconfig'));
    link(join(m.user, 'diary'), join(m.workspace, 'env'));
    link(join(m.workspace, 'env'), join(m.user, '.config/go/env'));
    const seen = await m.inside('cat ~/.npmrc ~/diary ~/.config/go/env');
    expect([seen.includes('fund=false'), seen.includes('private')]).toEqual([true, false]);
  });
});

describe('programs', () => {
  /** The shape of a Python installation. */
  function putPython(prefix) {
    putProgram(join(prefix, 'bin/python3.12'), '#!/bin/sh\necho "the project\'s Python"');
    put(join(prefix, 'lib/python3.12/os.py'), '');
  }
  const venv = { '.venv/pyvenv.cfg': '' };

  test('what a link on the PATH leads to runs, and what is beside it stays hidden', async () => {
    const m = await machine({ home: { 'notes/diary': 'SECRET', 'src/tool/.git/HEAD': '', 'src/tool/.env': 'SECRET' } });
    put(join(m.user, 'src/tool/lib/words'), 'from the library\n');
    putProgram(join(m.user, 'notes/hello'), '#!/bin/sh\necho hello');
    putProgram(join(m.user, 'src/tool/bin/tool'), '#!/bin/sh\ncat ~/src/tool/lib/words');
    link('../../notes/hello', join(m.user, '.local/bin/hello'));
    link(join(m.user, 'src/tool/bin/tool'), join(m.user, '.local/bin/tool'));
    const seen = await m.inside('hello; tool; cat ~/notes/diary ~/src/tool/.env');
    expect(seen).toMatch(/^hello\nfrom the library\n.*No such file.*\n.*No such file/);
  });

  test('of the folder above one on the PATH, only the parts of a toolchain are seen', async () => {
    const secrets = ['src/app/.env', 'src/app/.git/config', 'src/app/conf/prod.yml', 'conda/.condarc', 'private/diary'];
    const home = { 'src/app/lib/words': 'app\n', 'conda/lib/words': 'conda\n', 'conda/conda-meta/history': '' };
    const m = await machine({ home: { ...home, ...Object.fromEntries(secrets.map((path) => [path, 'SECRET'])) } });
    putProgram(join(m.user, 'src/app/bin/app'), '#!/bin/sh\ncat ~/src/app/lib/words');
    putProgram(join(m.user, 'conda/bin/conda'), '#!/bin/sh\ncat ~/conda/lib/words');
    link(join(m.user, 'conda/bin/conda'), join(m.user, '.local/bin/conda'));
    link(join(m.user, 'private'), join(m.user, 'src/app/share'));
    m.env.PATH += `:${m.user}/src/app/bin`;
    expect(await m.inside('app; conda; grep -Rs SECRET ~; true')).toBe('app\nconda\n');
  });

  test("an environment's Python is readable wherever it is installed, and is what python means", async () => {
    const m = await machine({
      home: { 'pythons/3.12.1/notes': 'SECRET' },
      files: { ...venv, 'api/env/pyvenv.cfg': '' },
    });
    putPython(join(m.user, 'pythons/3.12.1'));
    putPython(join(m.user, 'other'));
    link('3.12.1', join(m.user, 'pythons/3.12'));
    link(join(m.user, 'pythons/3.12/bin/python3.12'), join(m.workspace, '.venv/bin/python'));
    link(join(m.user, 'other/bin/python3.12'), join(m.workspace, 'api/env/bin/python'));
    const seen = await m.inside('python; api/env/bin/python; touch .venv/new; cat ~/pythons/*/notes');
    expect(seen).toMatch(/^(the project's Python\n){2}cat: .*No such file/);
  });

  test('an environment with a copy of its interpreter can read the library that pyvenv.cfg names', async () => {
    const m = await machine();
    putPython(join(m.user, 'base'));
    link('python3.12', join(m.user, 'base/bin/python3'));
    put(join(m.workspace, '.venv/pyvenv.cfg'), `home = ${m.user}/base/bin\r\n`);
    expect(await m.inside('ls ~/base/lib/python3.12')).toBe('os.py\n');
  });

  test.each(['auto', 'none'])(
    'with --sandbox %s, the python tool and the shell use a .venv that is made in mid-run',
    async (mode) => {
      const w = await stepping([
        sh('python3 -m venv --without-pip .venv'),
        sh('command -v python'),
        call('load_tools', { group: 'python' }),
        call('python', { code: 'import sys; print(sys.prefix)' }),
      ]);
      await w.run('--sandbox', mode);
      expect([w.results()[1], w.results().at(-1)]).toEqual([`${w.workspace}/.venv/bin/python`, `${w.workspace}/.venv`]);
    },
  );

  test("uv is the user's own, although the environment holds another", async () => {
    const m = await machine({ files: { '.venv/pyvenv.cfg': '' } });
    for (const name of ['uv', 'pytest']) {
      putProgram(join(m.user, '.local/bin', name), "#!/bin/sh\necho user\\'s");
      putProgram(join(m.workspace, '.venv/bin', name), "#!/bin/sh\necho project\\'s");
    }
    expect(await m.inside('uv; pytest')).toBe("user's\nproject's\n");
  });

  test('a command that is let out of the sandbox is not looked for in .venv', async () => {
    const w = await stepping([sh('uname', { unsandboxed: true })], { files: venv });
    putProgram(join(w.workspace, '.venv/bin/uname'), '#!/bin/sh\necho planted');
    await w.run('--allow', 'uname');
    expect(w.results()).toEqual(['Linux']);
  });

  test.each([
    ['a file', (m) => join(m.user, 'private/diary')],
    ['a program in a folder that is not a Python', (m) => join(m.user, 'private/bin/python')],
    ['a Python of its own, whose parts are links', (m) => join(m.workspace, 'fake/bin/python3.12')],
    ["another repository's Python, whose parts are links", (m) => join(m.user, 'cloned/bin/python3.12')],
  ])('a .venv that links to %s opens nothing of the home folder', async (_, target) => {
    const home = { 'private/diary': 'SECRET', 'private/bin/python': 'SECRET', 'private/lib/diary': 'SECRET' };
    const m = await machine({ home: { ...home, 'private/bin/python3': '' } });
    put(join(m.workspace, '.venv/pyvenv.cfg'), `home = ${m.user}/private/bin`);
    for (const prefix of [join(m.workspace, 'fake'), join(m.user, 'cloned')]) {
      putPython(prefix);
      link(join(m.user, 'private'), join(prefix, 'include'));
    }
    link(target(m), join(m.workspace, '.venv/bin/python'));
    link(join(m.user, 'private/diary'), join(m.workspace, 'linked'));
    link(join(m.workspace, 'linked'), join(m.user, '.local/bin/linked'));
    expect(await m.inside('grep -Rs SECRET ~ .; echo looked')).toBe('looked\n');
  });

  test('an environment whose interpreter cannot be shown cannot be wiped', async () => {
    const m = await machine({ home: { 'odd/python': '' }, files: venv });
    link(join(m.user, 'odd/python'), join(m.workspace, '.venv/bin/python'));
    expect(await m.inside('rm -rf .venv')).toContain('Read-only file system');
    expect(m.has('.venv/pyvenv.cfg')).toBe(true);
  });
});

describe('caches', () => {
  const crate = '.cargo/registry/src/index/a-1.0.0/lib.rs';
  const index = '.cargo/registry/index/index/.cache/1/a';
  const stored = '.npm/_cacache/content-v2/a';
  const home = { [crate]: 'crate\n', [index]: 'index\n', [stored]: 'stored\n' };

  test.each([
    ['overlays', []],
    ['no overlays', ['--overlay-src']],
  ])(
    'with a bubblewrap that has %s, they are seen, can be added to, and are not written through',
    async (_, missing) => {
      const m = await machine({ home, files: { 'Cargo.toml': '' } });
      if (missing.length > 0) m.withoutOptions(...missing);
      const seen = await m.inside(
        `cd; cat ${crate} ${index} ${stored}; for file in ${crate} ${index} ${stored} ${stored}2; do echo changed > $file; done 2>/dev/null; cat ${index} ${stored}2; id -u; grep CapEff /proc/self/status`,
      );
      expect(seen).toMatch(/^crate\nindex\nstored\nchanged\nchanged\n[1-9]\d*\nCapEff:\s+0+\n$/);
      for (const [path, text] of Object.entries(home)) expect(readFileSync(join(m.user, path), 'utf8')).toBe(text);
      expect(existsSync(join(m.user, `${stored}2`))).toBe(false);
    },
  );

  test('where no overlay can be mounted, the sandbox starts, and the caches that need none are seen', async () => {
    const m = await machine({ home });
    m.withoutOptions('--overlay-src', '--cap-add');
    expect(await m.inside(`cd; cat ${crate}; touch .npm/_cacache/new; ls .npm/_cacache`)).toBe('crate\nnew\n');
  });

  test("they follow the user's, and keep what the workspace has added", async () => {
    const m = await machine({ home });
    await m.inside('mkdir ~/.cargo/registry/src/index/own-1.0.0');
    rmSync(join(m.user, crate, '..'), { recursive: true });
    put(join(m.user, '.cargo/registry/src/index/b-1.0.0/lib.rs'), '');
    put(join(m.user, index), 'newer\n');
    expect(await m.inside(`ls ~/.cargo/registry/src/index; cat ~/${index}`)).toBe('b-1.0.0\nown-1.0.0\nnewer\n');
  });

  const jar = '.m2/repository/a/a.jar';
  const module = 'go/pkg/mod/example.com/a@v1/a.go';
  const archive = 'go/pkg/mod/cache/download/a.zip';
  const all = { ...home, [jar]: 'jar\n', [module]: 'module\n', [archive]: 'archive\n' };

  test.each([
    [['.cargo/registry', '.m2/repository', 'go/pkg/mod', '.gradle/caches', '.npm/_cacache']],
    [['.cargo/registry/src', '.m2/repository/a', 'go/pkg/mod/example.com', '.gradle/caches/modules-2']],
  ])('with %j in sandbox.read, they are seen, and can still be added to', async (paths) => {
    const m = await machine({ home: { ...all, '.gradle/caches/modules-2/a': '' }, files: { 'go.mod': '' } });
    put(join(m.home, 'config.toml'), `[sandbox]\nread = ${JSON.stringify(paths.map((path) => `~/${path}`))}`);
    const seen = await m.inside(
      `cd; cat ${crate} ${index} ${jar} ${module} $GOMODCACHE/cache/download/a.zip; touch .cargo/registry/src/new .m2/repository/a/new .gradle/caches/new $GOMODCACHE/new`,
    );
    expect(seen).toBe('crate\nindex\njar\nmodule\narchive\n');
    expect(await m.host('find ~ -name new')).toBe('');
  });

  test.each(['.cargo/registry', '.cargo/registry/src'])('with --add-dir ~/%s, that is written to', async (path) => {
    const w = await stepping([sh(`cd; cat ${crate} ${index}; touch ${path}/new # cargo`)]);
    for (const [file, text] of Object.entries(home)) put(join(w.user, file), text);
    await w.run('--add-dir', join(w.user, path));
    expect([w.results(), existsSync(join(w.user, path, 'new'))]).toEqual([['crate\nindex'], true]);
  });

  test('those that are kept in the workspace are used where they are', async () => {
    const m = await machine({ files: { '.cargo/registry/a': '', 'gradle-home/caches/modules-2/a': '' } });
    const at = (name) => join(m.workspace, name);
    const env = { CARGO_HOME: at('.cargo'), GOPATH: at('go'), GRADLE_USER_HOME: 'gradle-home', UV_CACHE_DIR: at('uv') };
    Object.assign(m.env, env, { npm_config_cache: at('npm') });
    const seen = await m.inside(`printenv ${Object.keys(env).join(' ')} npm_config_cache GOMODCACHE`);
    expect(seen.trim().split('\n')).toEqual([...Object.values(env), at('npm'), at('go/pkg/mod')]);
  });

  test('a link that a command leaves in a cache or in the private home makes nothing on the host', async () => {
    const w = await stepping([
      (w) =>
        sh(
          `cd ~/.cargo/registry && rm -r src && ln -s ${w.folder}/outside src; cd; mv .local old && ln -s /oldroot${w.folder}/outside .local; echo tried`,
        ),
      sh('true', { unsandboxed: true }),
      sh('echo cargo', { network: true }),
    ]);
    for (const path of [crate, '.local/share/uv/python/x']) put(join(w.user, path), '');
    mkdirSync(join(w.folder, 'outside'));
    await w.run('--allow', 'shell');
    expect([w.results().at(-1), readdirSync(join(w.folder, 'outside'))]).toEqual(['cargo', []]);
  });
});

describe('installed files with hard links', () => {
  const files = { '.venv/pyvenv.cfg': '', '.tox/py/pyvenv.cfg': '' };
  /** Installs a file as uv and pnpm do, and gives its path in the cache. */
  function install(m, path) {
    const cached = join(m.user, 'store', path);
    put(cached, 'cached\n');
    hardLink(cached, join(m.workspace, path));
    return cached;
  }

  test('can be changed without the cache, and keep their mode and time', async () => {
    const m = await machine({ files: { ...files, '.venv/lib/.heddle-copy-of-a-killed-run': '' } });
    const paths = ['.venv/lib/m.py', '.tox/py/lib/m.py', 'web/node_modules/.pnpm/a/index.js'];
    const cached = paths.map((path) => install(m, path));
    const tool = install(m, '.venv/bin/tool');
    chmodSync(tool, 0o555);
    utimesSync(tool, 1e9, 1e9);
    const seen = await m.inside(
      `echo x | tee -a ${paths.join(' ')}; cat ${paths[0]}; stat -c '%h %a %Y' .venv/bin/tool`,
    );
    expect(seen).toBe('x\ncached\nx\n1 555 1000000000\n');
    for (const path of cached) expect(readFileSync(path, 'utf8')).toBe('cached\n');
    expect(readdirSync(join(m.workspace, '.venv/lib'))).toEqual(['m.py']);
  });

  test('are looked for again only after something is installed', async () => {
    const m = await machine({ files: { ...files, '.venv/lib/python3/site-packages/a/b/m.py': '' } });
    await m.inside('true');
    // Only a search would remove this.
    const left = '.venv/lib/python3/site-packages/a/b/.heddle-copy-x';
    put(join(m.workspace, left), '');
    await m.inside('true');
    expect(m.has(left)).toBe(true);
    const cached = install(m, '.venv/lib/python3/site-packages/new/m.py');
    await m.inside('true');
    expect([m.has(left), statSync(cached).nlink]).toEqual([false, 1]);
  });

  test.each(['.', 'apps/new'])('are found when the person installs them in mid-run, in %s', async (folder) => {
    const path = `${folder}/node_modules/a/index.js`;
    let cached;
    const w = await stepping([
      sh('true'),
      (w) => {
        cached = install(w, path);
        return sh(`echo x >> ${path}; cat ${path}`);
      },
    ]);
    await w.run();
    expect([w.results().at(-1), readFileSync(cached, 'utf8')]).toEqual(['cached\nx', 'cached\n']);
  });

  test("stay linked to the workspace's own source", async () => {
    const m = await machine({ files: { 'lib/index.js': '' } });
    hardLink(join(m.workspace, 'lib/index.js'), join(m.workspace, 'node_modules/lib/index.js'));
    expect(await m.inside('echo x >> lib/index.js; cat node_modules/lib/index.js')).toBe('x\n');
  });

  test('are read-only where they cannot be copied', async () => {
    const m = await machine({ files });
    const cached = install(m, '.venv/lib/m.py');
    chmodSync(join(m.workspace, '.venv/lib'), 0o555);
    const seen = await m.inside('echo x >> .venv/lib/m.py');
    chmodSync(join(m.workspace, '.venv/lib'), 0o755);
    expect(seen).toMatch(/Read-only file system.*\.venv is read-only in the sandbox.*EACCES/s);
    expect(readFileSync(cached, 'utf8')).toBe('cached\n');
  });
});

test("under Ubuntu's ban on user namespaces, doctor prints the AppArmor profile", async () => {
  const m = await machine();
  const bwrap = join(m.folder, 'banned/bwrap');
  putProgram(bwrap, '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1');
  put(join(m.folder, 'kernel/apparmor_restrict_unprivileged_userns'), '1\n');
  // This machine as it is, but with that switch, and with no sign of a container.
  const folders = readdirSync('/').filter((name) => !/^(\.|run$)/.test(name));
  const args = [
    ...folders.flatMap((name) => ['--dev-bind-try', `/${name}`, `/${name}`]),
    ...['--bind', join(m.folder, 'kernel'), '/proc/sys/kernel', '--setenv', 'PATH', `${m.folder}/banned:${m.env.PATH}`],
    ...[process.execPath, launcher(), 'doctor'],
  ];
  const { stdout } = await start('bwrap', args, { cwd: m.workspace, env: m.env }).done;
  expect(stdout).toMatch(/PROBLEM +sandbox .*blocked by AppArmor/);
  expect(stdout).toContain(
    `\nprofile bwrap "${bwrap}" flags=(unconfined) {\n  userns,\n}\nEND\nsudo apparmor_parser -r`,
  );
});

// No Mac runs these tests, so this reads the rules and does not try them.
test("the Seatbelt rules allow terminals, temporary folders and the run's own sockets, and then deny what is hidden", () => {
  vi.stubEnv('TMPDIR', '/var/folders/ab/cd/T/');
  onTestFinished(() => vi.unstubAllEnvs());
  const layout = {
    readable: [],
    mapped: [],
    writable: ['/w'],
    protected: ['/w/a/.git'],
    hidden: [],
    redacted: [{ target: '/w/.npmrc' }],
    own: { tmp: '/own' },
  };
  const [, profile, ...rest] = seatbeltArgs(layout, false);
  const paths = Object.fromEntries(rest.map((word) => word.split('=')));
  const rules = profile.replace(/\(param "(\w+)"\)/g, (_, name) => paths[name]);
  expect(rules).toMatch(/allow file-read-data file-write\* file-ioctl \(require-all \(regex #"\^\/dev\/ttys/);
  expect(rules).toMatch(
    /allow file-read\* file-write\* .*\/private\/var\/folders\/ab\/cd\/T.*\n(.*\n)*\(deny file-read\* .*\.npmrc/,
  );
  expect(rules).toContain('(deny file-write-unlink (literal /w/a)');
  expect(rules.match(/\(remote [^)]*\)+/g)).toEqual([
    '(remote unix-socket (subpath /own))',
    '(remote unix-socket (subpath /w)))',
    '(remote ip "localhost:*"))',
  ]);
});
