import { PassThrough, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Runner } from 'heddle/pack';
import * as lsp from 'vscode-languageserver-protocol/node';
import { tryRead } from '../../../lib/file-system.ts';
import type { Installed } from './servers.ts';

export interface Problem {
  /** From 1. */
  readonly line: number;
  readonly message: string;
}

interface TsserverReply {
  readonly body?: readonly {
    readonly start: { readonly line: number };
    readonly text: string;
    readonly category: string;
  }[];
}

const MAX_PUBLISH_WAIT_MS = 20_000;
const POLL_MS = 25;
/** A server that publishes may do so once for each of its passes, and for other files after that. */
const QUIET_MS = 200;
const MAX_RETRIES = 20;
const RETRIED: readonly number[] = [lsp.LSPErrorCodes.ContentModified, lsp.LSPErrorCodes.ServerCancelled];

const uriOf = (path: string) => pathToFileURL(path).href;

const errorsIn = (diagnostics: readonly lsp.Diagnostic[]): Problem[] =>
  diagnostics
    .filter(({ severity = lsp.DiagnosticSeverity.Error }) => severity === lsp.DiagnosticSeverity.Error)
    .map(({ range, message }) => ({
      line: range.start.line + 1,
      message: lsp.MarkupContent.is(message) ? message.value : message,
    }));

/** A connection to one language server. It offers the server no way to change a file or to ask anything of the user. */
export class Client {
  readonly #connection: lsp.ProtocolConnection;
  readonly #installed: Installed;
  readonly #versions = new Map<string, number>();
  /** What was last published for each file, since it last changed. */
  readonly #published = new Map<string, Problem[]>();
  #publishedAt = 0;
  #canPull = false;
  #isLoading = false;
  #isClosed = false;

  private constructor(connection: lsp.ProtocolConnection, installed: Installed) {
    this.#connection = connection;
    this.#installed = installed;
  }

  static async start(runner: Runner, installed: Installed, root: string): Promise<Client> {
    const { path, server } = installed;
    const output = new PassThrough();
    const child = await runner.spawn({
      argv: [path, ...(server.args ?? [])],
      cwd: root,
      env: server.env,
      resident: true,
      onOutput: (data, stream) => void (stream === 'stdout' && output.write(Buffer.from(data))),
    });
    const input = new Writable({
      write(data: Buffer, _encoding, done) {
        tryRead(() => child.write(data));
        done();
      },
    });
    const reader = new lsp.StreamMessageReader(output);
    // Its timer would keep the process alive after a server that died in the middle of a message.
    reader.partialMessageTimeout = 0;
    const client = new Client(lsp.createProtocolConnection(reader, new lsp.StreamMessageWriter(input)), installed);
    const close = () => {
      client.#isClosed = true;
      client.#connection.dispose();
    };
    child.exited.then(close, close);
    await client.#initialize(root);
    return client;
  }

  async #initialize(root: string): Promise<void> {
    const connection = this.#connection;
    connection.onRequest(lsp.ConfigurationRequest.type, ({ items }) => items.map(() => null));
    connection.onRequest(lsp.DiagnosticRefreshRequest.type, () => {});
    connection.onRequest(lsp.UnregistrationRequest.type, () => {});
    connection.onRequest(lsp.RegistrationRequest.type, ({ registrations }) => {
      this.#canPull ||= registrations.some(({ method }) => method === lsp.DocumentDiagnosticRequest.method);
    });
    connection.onNotification(lsp.PublishDiagnosticsNotification.type, ({ uri, version, diagnostics }) => {
      const path = tryRead(() => fileURLToPath(uri)) ?? uri;
      if (!this.#versions.has(path) || (version && version !== this.#versions.get(path))) return;
      this.#published.set(path, errorsIn(diagnostics));
      this.#publishedAt = Date.now();
    });
    // Until rust-analyzer has loaded a project, it answers that there are no errors.
    connection.onNotification('experimental/serverStatus', ({ quiescent }: { quiescent: boolean }) => {
      this.#isLoading = !quiescent;
    });
    connection.listen();
    const { capabilities } = await connection.sendRequest(lsp.InitializeRequest.type, {
      processId: null,
      rootUri: uriOf(root),
      workspaceFolders: [{ uri: uriOf(root), name: 'workspace' }],
      initializationOptions: this.#installed.server.options,
      capabilities: {
        textDocument: { publishDiagnostics: { versionSupport: true }, diagnostic: { dynamicRegistration: true } },
        workspace: { didChangeWatchedFiles: { dynamicRegistration: true } },
        experimental: { serverStatusNotification: true },
      },
    });
    this.#canPull ||= Boolean(capabilities.diagnosticProvider);
    await connection.sendNotification(lsp.InitializedNotification.type, {});
  }

  /** Gives the server a file's text, which it then takes over what is on the disk. */
  async setText(path: string, languageId: string, text: string): Promise<void> {
    const version = (this.#versions.get(path) ?? 0) + 1;
    const textDocument = { uri: uriOf(path), version };
    this.#versions.set(path, version);
    this.#published.delete(path);
    await (version === 1
      ? this.#connection.sendNotification(lsp.DidOpenTextDocumentNotification.type, {
          textDocument: { ...textDocument, languageId, text },
        })
      : this.#connection.sendNotification(lsp.DidChangeTextDocumentNotification.type, {
          textDocument,
          contentChanges: [{ text }],
        }));
  }

  async close(path: string): Promise<void> {
    this.#published.delete(path);
    if (this.#versions.delete(path))
      await this.#connection.sendNotification(lsp.DidCloseTextDocumentNotification.type, {
        textDocument: { uri: uriOf(path) },
      });
  }

  /** Says which files have changed on the disk. One that exists may be new or not, so it is announced as both. */
  async announce(files: ReadonlyMap<string, boolean>): Promise<void> {
    const { Created, Changed, Deleted } = lsp.FileChangeType;
    const changes = [...files].flatMap(([path, exists]) =>
      (exists ? ([Created, Changed] as const) : ([Deleted] as const)).map(
        (type): lsp.FileEvent => ({ uri: uriOf(path), type }),
      ),
    );
    if (changes.length > 0)
      await this.#connection.sendNotification(lsp.DidChangeWatchedFilesNotification.type, { changes });
  }

  /** The errors that an open file has now, or undefined if the server does not say. */
  async errorsOf(path: string): Promise<Problem[] | undefined> {
    if (this.#installed.server.wrapsTsserver) return this.#askTsserver(path);
    for (
      const end = Date.now() + MAX_PUBLISH_WAIT_MS;
      !this.#isClosed && (this.#isLoading || Date.now() < end);
      await sleep(POLL_MS)
    ) {
      if (this.#isLoading) continue;
      if (this.#canPull) return this.#pull(path);
      if (this.#published.has(path) && Date.now() - this.#publishedAt > QUIET_MS) return this.#published.get(path);
    }
    return undefined;
  }

  async #pull(path: string, retries = MAX_RETRIES): Promise<Problem[] | undefined> {
    try {
      const report = await this.#connection.sendRequest(lsp.DocumentDiagnosticRequest.type, {
        textDocument: { uri: uriOf(path) },
      });
      if (this.#isLoading) return await this.errorsOf(path);
      return 'items' in report ? errorsIn(report.items ?? []) : [];
    } catch (error) {
      if (!(error instanceof lsp.ResponseError && RETRIED.includes(error.code) && retries > 0)) return undefined;
      await sleep(QUIET_MS);
      return this.#pull(path, retries - 1);
    }
  }

  async #askTsserver(path: string): Promise<Problem[] | undefined> {
    const problems: Problem[] = [];
    for (const request of ['syntacticDiagnosticsSync', 'semanticDiagnosticsSync']) {
      const params = { command: 'typescript.tsserverRequest', arguments: [request, { file: uriOf(path) }] };
      const reply: TsserverReply | undefined = await this.#connection
        .sendRequest(lsp.ExecuteCommandRequest.type, params)
        .catch(() => undefined);
      if (!reply?.body) return undefined;
      for (const { start, text, category } of reply.body)
        if (category === 'error') problems.push({ line: start.line, message: text });
    }
    return problems;
  }
}
