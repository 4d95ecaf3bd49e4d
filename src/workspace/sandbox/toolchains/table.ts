// What each toolchain keeps on a person's machine. In a path, `$NAME` is one of the `LOCATIONS`.

import type { Format } from './settings-formats.ts';

/** The variables that move a tool's files, with their defaults. Only those that lead into the workspace are passed on. */
export const LOCATIONS: Readonly<Record<string, string>> = {
  XDG_CACHE_HOME: '$HOME/.cache',
  XDG_CONFIG_HOME: '$HOME/.config',
  XDG_DATA_HOME: '$HOME/.local/share',
  PIP_CONFIG_FILE: '$XDG_CONFIG_HOME/pip/pip.conf',
  PIP_CACHE_DIR: '$XDG_CACHE_HOME/pip',
  UV_CONFIG_FILE: '$XDG_CONFIG_HOME/uv/uv.toml',
  UV_CACHE_DIR: '$XDG_CACHE_HOME/uv',
  UV_PYTHON_INSTALL_DIR: '$XDG_DATA_HOME/uv/python',
  npm_config_userconfig: '$HOME/.npmrc',
  npm_config_cache: '$HOME/.npm',
  COREPACK_HOME: '$XDG_CACHE_HOME/node/corepack',
  PNPM_HOME: process.platform === 'darwin' ? '$HOME/Library/pnpm' : '$XDG_DATA_HOME/pnpm',
  pnpm_config_store_dir: '$PNPM_HOME/store',
  pnpm_config_cache_dir: '$XDG_CACHE_HOME/pnpm',
  GOENV: process.platform === 'darwin' ? '$HOME/Library/Application Support/go/env' : '$XDG_CONFIG_HOME/go/env',
  GOPATH: '$HOME/go',
  GOMODCACHE: '$GOPATH/pkg/mod',
  GOCACHE: '$XDG_CACHE_HOME/go-build',
  CARGO_HOME: '$HOME/.cargo',
  RUSTUP_HOME: '$HOME/.rustup',
  MAVEN_REPOSITORY: '$HOME/.m2/repository',
  GRADLE_USER_HOME: '$HOME/.gradle',
};

/** Patterns for paths inside a cache. Any other file becomes a link, in a folder that can be added to. */
export interface MirrorRules {
  /** Folders that never change once they are made, for which one link will do. */
  readonly whole?: string;
  /** Files that the tool writes to in place. */
  readonly copied?: string;
  /** The name of a file that says so of everything beside and below it. */
  readonly copiedWith?: string;
  readonly skipped?: string;
}

/** A folder of downloads. The sandbox has its own, which is kept for the workspace, and sees the user's through that. */
export interface Cache {
  readonly path: string;
  /**
   * Tells the tool where the sandbox's is. Without one, that is at the usual path in the private home, so that what
   * was compiled from it on the host is still up to date.
   */
  readonly variable?: string;
  /** Names the usual path, or else where the sandbox's is, if the user has asked to see their own at that path. */
  readonly pathVariable?: string;
  /** The sandbox's is filled with links to the user's. */
  readonly mirror?: MirrorRules;
  /** It has too many files for links, and nothing fetched is needed from it later, so the user's gets a throwaway overlay. */
  readonly overlay?: true;
  /** The tool reads a second cache by itself, in the folder that this variable names. */
  readonly readThrough?: string;
}

export interface Toolchain {
  readonly name: string;
  /** Files in the workspace, or words in a command, that show it to be in use. Only then are its caches mirrored. */
  readonly usedIf?: RegExp;
  /** The `LOCATIONS` that hold its programs, which are readable where they are. */
  readonly installs?: readonly string[];
  /** The user's files, or folders of them. The private home gets copies with no credentials. */
  readonly settings?: Readonly<Record<string, Format>>;
  /** The keys in those files that stand for one of the `LOCATIONS`. */
  readonly locationKeys?: Readonly<Record<string, string>>;
  /** Files that get such a copy in their place if they can be seen. A relative one is looked for in each installation. */
  readonly systemSettings?: Readonly<Record<string, Format>>;
  readonly hidden?: readonly string[];
  readonly caches?: readonly Cache[];
  /** The user's variables that are passed on, less credentials. */
  readonly variables?: RegExp;
  /** In these three, `$NAME` is a variable of the sandbox, and `$CACHES` holds its caches. */
  readonly env?: Readonly<Record<string, string>>;
  /** With no network, these make the tool use what it has, and otherwise fail at once. */
  readonly offlineEnv?: Readonly<Record<string, string>>;
  /** Text to add to files of the private home. */
  readonly appended?: Readonly<Record<string, string>>;
}

export const TOOLCHAINS: readonly Toolchain[] = [
  {
    name: 'system',
    variables:
      /^(SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|CC|CXX|(C|CXX|CPP|LD)FLAGS|PKG_CONFIG_PATH)$/,
    env: {
      XDG_CACHE_HOME: '$CACHES/xdg',
      // Seatbelt does not know Java's ::ffff:127.0.0.1 for the loopback.
      ...(process.platform === 'darwin' && { JAVA_TOOL_OPTIONS: '-Djava.net.preferIPv4Stack=true' }),
    },
  },
  { name: 'git', variables: /^GIT_(SSL_CAINFO|(AUTHOR|COMMITTER)_(NAME|EMAIL))$/, env: { GIT_CONFIG_NOSYSTEM: '1' } },
  {
    name: 'pip',
    settings: {
      $PIP_CONFIG_FILE: 'ini',
      '$HOME/.pip/pip.conf': 'ini',
      '$HOME/Library/Application Support/pip/pip.conf': 'ini',
    },
    systemSettings: {
      '/etc/pip.conf': 'ini',
      '/etc/xdg/pip/pip.conf': 'ini',
      'pip.conf': 'ini',
      'pipx_metadata.json': 'text',
    },
    variables: /^(PIP_\w+|PYENV_(ROOT|VERSION)|VIRTUAL_ENV|CONDA_PREFIX)$/,
    env: { PIP_CACHE_DIR: '$CACHES/pip' },
    offlineEnv: { PIP_RETRIES: '0', PIP_DISABLE_PIP_VERSION_CHECK: '1' },
  },
  {
    name: 'uv',
    installs: ['UV_PYTHON_INSTALL_DIR'],
    settings: { $UV_CONFIG_FILE: 'toml' },
    locationKeys: { 'cache-dir': 'UV_CACHE_DIR' },
    systemSettings: { '/etc/uv/uv.toml': 'toml', 'uv-receipt.toml': 'toml' },
    caches: [{ path: '$UV_CACHE_DIR', variable: 'UV_CACHE_DIR', overlay: true }],
    variables: /^UV_(?!TOOL_)\w+$/,
    // The cache and the workspace are different mounts, between which no hard link can be made.
    env: { UV_LINK_MODE: 'copy' },
    offlineEnv: { UV_OFFLINE: '1' },
  },
  {
    name: 'npm',
    settings: { $npm_config_userconfig: 'ini' },
    locationKeys: { cache: 'npm_config_cache', 'store-dir': 'pnpm_config_store_dir' },
    systemSettings: { '/etc/npmrc': 'ini', '/usr/etc/npmrc': 'ini', '/usr/local/etc/npmrc': 'ini', 'etc/npmrc': 'ini' },
    caches: [{ path: '$npm_config_cache/_cacache', overlay: true }, { path: '$npm_config_cache/_npx' }],
    // `npm run` and `npx` set the exceptions, about the project that they were started in.
    variables: /^npm_config_(?!local_prefix|global|user_agent|init_module|node_gyp|npm_version|call|package|yes)/i,
    offlineEnv: { npm_config_fetch_retries: '0', npm_config_audit: 'false' },
  },
  {
    name: 'pnpm',
    usedIf: /\b(pnpm|corepack|yarn)\b/,
    settings: { '$XDG_CONFIG_HOME/pnpm/rc': 'ini', '$XDG_CONFIG_HOME/pnpm/config.yaml': 'yaml' },
    locationKeys: { 'store-dir': 'pnpm_config_store_dir', storeDir: 'pnpm_config_store_dir' },
    caches: [
      { path: '$pnpm_config_store_dir', variable: 'pnpm_config_store_dir', overlay: true },
      {
        path: '$pnpm_config_cache_dir',
        variable: 'pnpm_config_cache_dir',
        mirror: { copied: '^[^/]+$', skipped: '^dlx$' },
      },
      {
        path: '$COREPACK_HOME',
        variable: 'COREPACK_HOME',
        mirror: { whole: '^v\\d+/[^/]+/[^/]+$', copied: '^[^/]+$' },
      },
    ],
    variables: /^(pnpm_config_\w+|COREPACK_\w+)$/i,
    offlineEnv: { pnpm_config_fetch_retries: '0' },
    // Before version 11, pnpm reads only npm's variables, and npm warns of those that it does not know.
    appended: {
      '$XDG_CONFIG_HOME/pnpm/rc': 'store-dir=$pnpm_config_store_dir\ncache-dir=$pnpm_config_cache_dir',
    },
  },
  {
    name: 'go',
    usedIf: /\bgo\b/,
    settings: { $GOENV: 'ini' },
    locationKeys: { GOPATH: 'GOPATH', GOMODCACHE: 'GOMODCACHE', GOCACHE: 'GOCACHE' },
    caches: [
      {
        path: '$GOMODCACHE',
        pathVariable: 'GOMODCACHE',
        // Go unpacks what it needs of the archives. It does not take a link for a module's folder.
        mirror: { copied: '/@v/list$', skipped: '^(?!cache($|/download))|\\.lock$' },
      },
      { path: '$GOCACHE', variable: 'GOCACHE', overlay: true },
    ],
    variables: /^(GO(ROOT|FLAGS|PROXY|PRIVATE|NOPROXY|NOSUMDB|SUMDB|INSECURE|TOOLCHAIN|EXPERIMENT|111MODULE)|CGO_\w+)$/,
    env: { GOPATH: '$CACHES/go' },
  },
  {
    name: 'cargo',
    usedIf: /\bcargo\b/i,
    installs: ['RUSTUP_HOME'],
    settings: { '$CARGO_HOME/config.toml': 'toml', '$CARGO_HOME/config': 'toml' },
    hidden: ['$CARGO_HOME/credentials.toml', '$CARGO_HOME/credentials'],
    caches: [
      { path: '$CARGO_HOME/registry', mirror: { whole: '^src/[^/]+/[^/]+$', copied: '^index/(?!.*/objects/)' } },
      {
        path: '$CARGO_HOME/git',
        mirror: { whole: '^checkouts/[^/]+/[^/]+$', copied: '^db/(?!.*/objects/)', skipped: '/FETCH_HEAD$' },
      },
    ],
    variables: /^(CARGO_(?!TARGET_DIR|BUILD_TARGET_DIR)\w+|RUST(FLAGS|DOCFLAGS|_BACKTRACE|UP_TOOLCHAIN))$/,
    offlineEnv: { CARGO_NET_OFFLINE: 'true', RUSTUP_MAX_RETRIES: '0' },
  },
  {
    name: 'maven',
    usedIf: /\b(mvnw?|pom\.xml|gradlew?)\b/,
    settings: { '$HOME/.m2/settings.xml': 'xml', '$HOME/.m2/toolchains.xml': 'xml' },
    locationKeys: { localRepository: 'MAVEN_REPOSITORY' },
    systemSettings: { '/etc/maven/settings.xml': 'xml', 'conf/settings.xml': 'xml' },
    caches: [
      {
        path: '$MAVEN_REPOSITORY',
        mirror: {
          copied: '/(_remote\\.repositories|resolver-status\\.properties|maven-metadata[^/]*)$|-SNAPSHOT[^/]*$',
          // `mvn install` writes over what it has installed before.
          copiedWith: 'maven-metadata-local.xml',
          skipped: '\\.(sha1|md5|lastUpdated|lock)$|^\\.locks$',
        },
      },
      { path: '$HOME/.m2/wrapper', mirror: { whole: '^dists/[^/]+/[^/]+$' } },
    ],
    variables: /^(JAVA_HOME|MAVEN_(OPTS|ARGS))$/,
    // Java looks the home folder up in the list of users, and pays no heed to HOME.
    env: { MAVEN_OPTS: '$MAVEN_OPTS -Duser.home=$HOME' },
  },
  {
    name: 'gradle',
    usedIf: /\bgradlew?\b/,
    settings: {
      '$GRADLE_USER_HOME/gradle.properties': 'properties',
      '$GRADLE_USER_HOME/init.gradle': 'script',
      '$GRADLE_USER_HOME/init.gradle.kts': 'script',
      '$GRADLE_USER_HOME/init.d': 'script',
    },
    caches: [
      { path: '$GRADLE_USER_HOME/caches' },
      { path: '$GRADLE_USER_HOME/caches/modules-2', readThrough: 'GRADLE_RO_DEP_CACHE' },
      { path: '$GRADLE_USER_HOME/wrapper', mirror: { whole: '^dists/[^/]+/[^/]+/[^/]+$', skipped: '\\.lck$' } },
      { path: '$GRADLE_USER_HOME/jdks', mirror: { whole: '^[^/]+$', skipped: '\\.lock$' } },
    ],
    variables: /^GRADLE_OPTS$/,
    // A daemon would keep the caches locked against the twin sandbox, which cannot ask it to let go.
    env: { GRADLE_USER_HOME: '$HOME/.gradle', GRADLE_OPTS: '$GRADLE_OPTS -Dorg.gradle.daemon=false' },
    offlineEnv: { HEDDLE_GRADLE_OFFLINE: '1' },
    appended: {
      '$GRADLE_USER_HOME/init.d/heddle.gradle':
        'if (System.getenv("HEDDLE_GRADLE_OFFLINE")) startParameter.offline = true',
    },
  },
];
