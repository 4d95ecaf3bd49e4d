import { STATUS_CODES } from 'node:http';
import { type Block, type Context, HeddleError, Readers } from 'heddle/pack';
import { head, oneLine } from '../../lib/clip.ts';
import { messageOf, systemCode } from '../../lib/errors.ts';
import { formatBytes } from '../../lib/format.ts';
import { untrusted } from '../../lib/untrusted.ts';
import { type Download, download } from './download.ts';

export interface Page {
  readonly url: string;
  readonly title?: string;
  readonly text: string;
  /** What could not be read of it. */
  readonly gaps?: string;
}

const ERROR_CHARACTERS = 1000;

/** The readers' own words are for someone who has the file, and may quote it. */
const UNREADABLE: Readonly<Record<string, string>> = {
  binary: 'It is not a page, text or a document. To save it, use the shell.',
  encrypted: 'It is encrypted. Look for another copy.',
  corrupt: 'It could not be parsed. Try the browser, or another copy.',
};

/** The name that picks a reader. Servers often call a PDF or an Office file plain bytes. */
function nameFor({ url, contentType, bytes }: Download, readers: Readers): string {
  const start = bytes.toString('latin1', 0, 500);
  if (start.trimStart().startsWith('%PDF-')) return 'page.pdf';
  const extension = /\.\w+$/.exec(url.pathname)?.[0] ?? '';
  if (start.startsWith('PK\x03\x04') && readers.isPacked(extension)) return `page${extension}`;
  const isHtml = contentType ? /^(text\/html|application\/xhtml)/i.test(contentType) : /<(!doctype )?html/i.test(start);
  return isHtml ? 'page.html' : 'page.txt';
}

function markdownOf(blocks: readonly Block[]): string {
  const parts = blocks.map(({ text, heading, page }, index) => {
    const turn = page !== undefined && page !== blocks[index - 1]?.page ? `[Page ${page}]\n\n` : '';
    return turn + (heading ? `${'#'.repeat(heading)} ${text}` : text);
  });
  return parts.join('\n\n').trimEnd();
}

async function read(got: Download, ctx: Context): Promise<Page> {
  const { url, contentType, bytes } = got;
  const readers = await ctx.require(Readers);
  const served = { address: url.href, charset: /charset\s*=\s*["']?([\w-]+)/i.exec(contentType)?.[1] };
  try {
    if (/^(image\/(?!svg)|audio\/|video\/)/i.test(contentType)) throw new HeddleError('binary', contentType);
    const { title, blocks, gaps } = await readers.read({ name: nameFor(got, readers), bytes, served }, ctx.signal);
    return { url: url.href, title: title && oneLine(title, 200), text: markdownOf(blocks), gaps };
  } catch (error) {
    const code = systemCode(error) ?? 'error';
    const type = /^[\w.+-]{1,20}\/[\w.+-]{1,40}/.exec(contentType)?.[0] ?? 'no stated type';
    const why = UNREADABLE[code] ?? messageOf(error);
    throw new HeddleError(code, `${url.host} sent ${formatBytes(bytes.length)} of ${type}. ${why}`);
  }
}

function adviceFor(status: number): string {
  if (status === 401 || status === 403)
    return 'It wants a login, or turns programs away. Try the browser or another source.';
  return status === 429 || status >= 500 ? 'Try again later, or another source.' : 'Check the address.';
}

export async function loadPage(url: URL, ctx: Context): Promise<Page> {
  const got = await download(url, ctx);
  if (got.status < 300) return read(got, ctx);
  const said = await read(got, ctx).then(
    ({ text }) => head(text, ERROR_CHARACTERS),
    () => '',
  );
  const problem = `${got.url.host} answered ${got.status} ${STATUS_CODES[got.status] ?? ''}`.trim();
  throw new HeddleError(
    'http_error',
    `${problem}. ${adviceFor(got.status)}${said && `\n${untrusted(got.url.host, said)}`}`,
  );
}
