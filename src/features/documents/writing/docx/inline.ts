import { ExternalHyperlink, type IRunOptions, type ParagraphChild, TextRun } from 'docx';
import { decodeHTMLStrict } from 'entities/decode';
import type { Token } from 'marked';
import { known } from '../markdown.ts';

/** Word refuses a whole file for one character that XML forbids. */
export const forXml = (text: string): string =>
  text.toWellFormed().replace(/[^\t\n -\uFFFD\u{10000}-\u{10FFFF}]/gu, '');

/** Text as it is, with its line breaks. */
export const verbatim = (text: string, format: IRunOptions = {}): TextRun[] =>
  forXml(text)
    .replaceAll('\t', '    ')
    .split('\n')
    .map((line, i) => new TextRun({ ...format, text: line, break: i > 0 ? 1 : 0 }));

export function inline(tokens: readonly Token[] | undefined, format: IRunOptions = {}): ParagraphChild[] {
  return known(tokens).flatMap((token): ParagraphChild[] => {
    switch (token.type) {
      case 'strong':
        return inline(token.tokens, { ...format, bold: true });
      case 'em':
        return inline(token.tokens, { ...format, italics: true });
      case 'del':
        return inline(token.tokens, { ...format, strike: true });
      case 'codespan':
        return verbatim(token.text, { ...format, style: 'InlineCode' });
      case 'link': {
        // Any other scheme could start a program when it is clicked.
        if (!/^(https?|mailto):/i.test(token.href)) return inline(token.tokens, format);
        const children = inline(token.tokens, { ...format, style: 'Hyperlink' });
        return [new ExternalHyperlink({ link: forXml(token.href), children })];
      }
      case 'image':
        return verbatim(`[${token.text || token.href}]`, format);
      case 'checkbox':
        return verbatim(token.checked ? '☑ ' : '☐ ', format);
      case 'br':
        return verbatim('\n');
      case 'html':
        return verbatim(token.text.replace(/<br\s*\/?>/gi, '\n').replace(/<!--.*?-->/gs, ''), format);
      case 'text':
        return token.tokens
          ? inline(token.tokens, format)
          : verbatim(decodeHTMLStrict(token.text).replaceAll('\n', ' '), format);
      default:
        return verbatim('text' in token ? token.text : token.raw, format);
    }
  });
}
