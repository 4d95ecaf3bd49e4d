// The text inside a paragraph, as Word's runs.
import {
  ExternalHyperlink,
  FootnoteReferenceRun,
  type ILevelsOptions,
  ImageRun,
  type IRunOptions,
  Paragraph,
  type ParagraphChild,
  TextRun,
} from 'docx';
import { decodeHTMLStrict } from 'entities/decode';
import type { Token, Tokens } from 'marked';
import { oneLine } from '../../../../lib/clip.ts';
import type { LoadedPicture } from './pictures.ts';
import { TEXT_PIXELS } from './styles.ts';
import { tokensOf } from './syntax.ts';
import { BETWEEN_NOTES, forXml } from './text.ts';

/** Leaves room on the page for a caption and footnotes. */
const MAX_PICTURE_HEIGHT = 640;

/** What one conversion has to hand, and what it collects. */
export interface Conversion {
  readonly pictures: ReadonlyMap<string, LoadedPicture | string>;
  /** The footnotes' texts by label. */
  readonly notes: ReadonlyMap<string, readonly Token[]>;
  /** One for each mark, since Word cannot share a footnote. */
  readonly footnotes: { label: string; children: Paragraph[] }[];
  /** A numbering for each list, so that each counts from its own start. */
  readonly lists: { reference: string; levels: ILevelsOptions[] }[];
  readonly counts: { figures: number; charts: number; pictures: number; tables: number };
  /** What could not be represented, in sentences. */
  readonly losses: Set<string>;
  /** The widest that a picture may be here. */
  readonly pixels?: number;
  readonly isInNote?: boolean;
}

/** Text as it is, with its line breaks. */
export const verbatim = (text: string, format: IRunOptions = {}): TextRun[] =>
  forXml(text)
    .replaceAll('\t', '    ')
    .split('\n')
    .map((line, i) => new TextRun({ ...format, text: line, break: i > 0 ? 1 : 0 }));

function picture({ href, text, title }: Tokens.Image, to: Conversion): ParagraphChild[] {
  const loaded = to.isInNote ? 'A footnote takes no picture.' : (to.pictures.get(href) ?? '');
  if (typeof loaded === 'string') {
    to.losses.add(`The picture ${oneLine(href, 100)} is missing. ${loaded}`);
    return verbatim(`[Missing picture: ${text || oneLine(href, 100)}]`);
  }
  const { type, data, width, height } = loaded;
  const scale = Math.min(1, (to.pixels ?? TEXT_PIXELS) / width, MAX_PICTURE_HEIGHT / height);
  const description = forXml(title || text.replace(/\[\^[^\]]*\]/g, ''));
  const altText = { name: `Picture ${++to.counts.pictures}`, description };
  return [new ImageRun({ type, data, altText, transformation: { width: width * scale, height: height * scale } })];
}

function footnote(label: string, to: Conversion): ParagraphChild[] {
  const tokens = to.isInNote ? undefined : to.notes.get(label);
  if (!tokens) {
    const why = to.isInNote ? 'is inside another footnote' : `has no line "[^${label}]: …"`;
    to.losses.add(`The footnote [^${label}] ${why}, so its mark stays as text.`);
    return verbatim(`[${label}?]`);
  }
  const children = [new TextRun(' '), ...inline(tokens, { ...to, isInNote: true })];
  return [
    new FootnoteReferenceRun(
      to.footnotes.push({ label, children: [new Paragraph({ style: 'FootnoteText', children })] }),
    ),
  ];
}

export function inline(
  tokens: readonly Token[] | undefined,
  to: Conversion,
  format: IRunOptions = {},
): ParagraphChild[] {
  return tokensOf(tokens).flatMap((token, i, all): ParagraphChild[] => {
    const within = (added: IRunOptions) => inline('tokens' in token ? token.tokens : [], to, { ...format, ...added });
    switch (token.type) {
      case 'strong':
        return within({ bold: true });
      case 'em':
        return within({ italics: true });
      case 'del':
        // A single tilde more often means "about".
        if (token.raw.startsWith('~~')) return within({ strike: true });
        return [...verbatim('~', format), ...within({}), ...verbatim('~', format)];
      case 'sup':
        return within({ superScript: true });
      case 'sub':
        return within({ subScript: true });
      case 'codespan':
        return verbatim(token.text, { ...format, style: 'InlineCode' });
      case 'math':
        to.losses.add(`Maths is not typeset, and stays as it was written: ${oneLine(token.raw, 60)}`);
        return verbatim(token.raw, { ...format, style: 'InlineCode' });
      case 'link':
        // Any other scheme could start a program when it is clicked.
        if (/^(https?|mailto):/i.test(token.href))
          return [new ExternalHyperlink({ link: forXml(token.href), children: within({ style: 'Hyperlink' }) })];
        to.losses.add(`The link to ${oneLine(token.href, 100)} is plain text, since it is no web or mail address.`);
        return within({});
      case 'image':
        return picture(token, to);
      case 'noteMark':
        return [...(all[i - 1]?.type === 'noteMark' ? verbatim(BETWEEN_NOTES) : []), ...footnote(token.text, to)];
      case 'checkbox':
        return verbatim(token.checked ? '☑ ' : '☐ ', format);
      case 'br':
        return verbatim('\n');
      case 'html': {
        const text = token.text.replace(/<br\s*\/?>/gi, '\n').replace(/<!--.*?-->/gs, '');
        const [tag] = /<\w+/.exec(text) ?? [];
        if (tag) to.losses.add(`HTML is not drawn, and stays as text: ${tag}>`);
        return verbatim(text, format);
      }
      case 'text':
        return token.tokens ? within({}) : verbatim(decodeHTMLStrict(token.text).replaceAll('\n', ' '), format);
      default:
        return verbatim('text' in token ? token.text : token.raw, format);
    }
  });
}
