// The text of DrawingML, which slides, charts, diagrams and the shapes in sheets are written in.
import { fromOmml } from './equations.ts';
import { numeral } from './numerals.ts';
import { joinSpans, type Span } from './spans.ts';
import { inFont, inSymbolFont } from './symbol-fonts.ts';
import { child, findAll, type Xml } from './xml.ts';

const FORMATS: Readonly<Record<string, string>> = {
  alphaLc: 'lowerLetter',
  alphaUc: 'upperLetter',
  romanLc: 'lowerRoman',
  romanUc: 'upperRoman',
};

function spanOf(run: Xml): Span {
  if (run.name === 'br') return { text: '\n' };
  if (run.name.startsWith('oMath')) return { text: fromOmml(run), isApart: true };
  const look = child(run, 'rPr');
  const font = (kind: string) => child(look, kind)?.attributes.typeface;
  return {
    text: inFont(inSymbolFont(child(run, 't')?.text ?? '', font('sym')), font('latin')),
    rise: Math.sign(Number.parseFloat(look?.attributes.baseline ?? '')) || 0,
    isStruck: /^(sng|dbl)/.test(look?.attributes.strike ?? ''),
  };
}

/** A scheme is named as in `alphaLcParenR`, which gives "a)". */
function labelOf(number: number, scheme: string): string {
  const text = numeral(number, FORMATS[scheme.slice(0, 7)]);
  if (scheme.endsWith('ParenBoth')) return `(${text})`;
  return text + (scheme.endsWith('ParenR') ? ')' : scheme.endsWith('Period') ? '.' : '');
}

/** The paragraphs that have text, with their automatic numbers. `inherited` are list styles, the nearest first. */
export function paragraphsOf(element: Xml | undefined, inherited: readonly (Xml | undefined)[] = []): string[] {
  const styles = [findAll(element, 'lstStyle')[0], ...inherited];
  const counts: ({ list: string; number: number } | undefined)[] = [];
  return findAll(element, 'p').flatMap((paragraph) => {
    const text = joinSpans(findAll(paragraph, 'r', 'fld', 'br', 'oMathPara', 'oMath').map(spanOf)).trim();
    if (!text) return [];
    const own = child(paragraph, 'pPr');
    const level = Math.min(Math.abs(Math.trunc(Number(own?.attributes.lvl))) || 0, 8);
    const bullet = [own, ...styles.map((style) => child(style, `lvl${level + 1}pPr`))]
      .flatMap((properties) => properties?.children ?? [])
      .find(({ name }) => /^bu(None|AutoNum|Char|Blip)$/.test(name));
    const [before] = counts.splice(level);
    if (bullet?.name !== 'buAutoNum') return text;
    const { type = '', startAt = '1' } = bullet.attributes;
    const list = `${type} ${startAt}`;
    const number = before?.list === list ? before.number + 1 : Number(startAt);
    counts[level] = { list, number };
    return `${labelOf(number, type)} ${text}`;
  });
}
