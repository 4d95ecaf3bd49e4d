// Office's equations (OMML) and the web's (MathML), on one line: (a+b)/2, x², √(x+1), ∑_(i=1)ⁿ.
import { subscript, superscript } from '../../../../lib/superscripts.ts';
import { child, isOn, type Xml } from './xml.ts';

interface Term {
  readonly text: string;
  readonly isFraction?: boolean;
}

const ATOM = /^√?(?:\d+(?:[.,]\d+)*|\p{L}\p{M}*|∞)[\p{No}\p{Lm}⁺⁻′!]*$/u;
const OPERATOR = /[-+−±∓=≠≈≡<>≤≥→⇒∈,;:\s]/;

function isBracketed(text: string): boolean {
  let depth = 0;
  const closes = [...text].findIndex((char) => {
    depth += Number('([{'.includes(char)) - Number(')]}'.includes(char));
    return depth === 0;
  });
  return closes > 0 && closes === [...text].length - 1;
}

const grouped = (text: string) => (ATOM.test(text) || isBracketed(text) ? text : `(${text})`);
const fraction = (above = '', below = '', hasBar = true): Term =>
  hasBar ? { text: `${grouped(above)}/${grouped(below)}`, isFraction: true } : { text: `${above}; ${below}` };
const root = (of = '', degree = '') =>
  degree && degree !== '2' ? `(${grouped(of)}^(1/${grouped(degree)}))` : `√${grouped(of)}`;
const matrix = (rows: readonly string[][]) => rows.map((cells) => cells.join(', ')).join('; ');

function scripted(base = '', below = '', above = ''): string {
  const isCompound = base.length > 1 && (/[-+−±×⋅·/√\s]/.test(base) || (above && /[⁰¹²³⁴-⁹ⁿ]$/.test(base)));
  return (isCompound ? grouped(base) : base) + subscript(below) + superscript(above.replace(/^∘$/, '°'));
}

/** A fraction is bracketed where a neighbour could be taken for part of it, and stands apart from a whole number. */
function sequence(given: readonly Term[]): Term {
  const terms = given.filter(({ text }) => text);
  if (terms.length === 1 && terms[0]) return terms[0];
  let line = '';
  for (const [at, { text, isFraction }] of terms.entries()) {
    const isOpen = (char: string | undefined, brackets: string) =>
      !char || OPERATOR.test(char) || brackets.includes(char);
    if (!isFraction) line += text;
    else if (/\d$/.test(line) && /^\d+\/\d+$/.test(text) && !terms[at - 1]?.isFraction)
      line += /^\d/.test(terms[at + 1]?.text ?? '') ? ` ${text} ` : ` ${text}`;
    else line += isOpen(line.at(-1), '([{') && isOpen(terms[at + 1]?.text[0], ')]}') ? text : `(${text})`;
  }
  return { text: line };
}

/** Letters in a mathematical alphabet become plain ones, so that they can be searched for. */
const tidy = (text: string) =>
  text
    .replace(/[\u{1d400}-\u{1d7ff}ℎ]/gu, (letter) => letter.normalize('NFKC'))
    .replace(/(?<=\d)\u2062(?=\d)/g, '×')
    .replace(/[\u2061\u2063]/g, ' ')
    .replace(/[\u2062\u2064\u200b]/g, '')
    .replace(/\s+/g, ' ')
    .trim();

function ommlStructure(element: Xml): Term | string | undefined {
  const { name, children } = element;
  const textOf = (part: Xml | undefined) => (part ? omml(part).text.trim() : '');
  const part = (name: string) => textOf(child(element, name));
  const all = (parent: Xml, name: string) => parent.children.filter((it) => it.name === name);
  const setting = (key: string) => child(element, `${name}Pr`, key)?.attributes.val;
  switch (name) {
    case 't':
      return element.text;
    case 'del':
    case 'moveFrom':
      return '';
    case 'r':
      return children.some((it) => it.name === 'rPr' && isOn(child(it, 'vanish'))) ? '' : undefined;
    case 'f':
      return fraction(part('num'), part('den'), setting('type') !== 'noBar');
    case 'sSup':
    case 'sSub':
    case 'sSubSup':
      return scripted(part('e'), part('sub'), part('sup'));
    case 'sPre':
      return ` ${scripted('', part('sub'), part('sup'))}${part('e')}`;
    case 'limLow':
      return scripted(part('e'), part('lim'));
    case 'limUpp':
      return scripted(part('e'), '', part('lim'));
    case 'rad':
      return `${root(part('e'), part('deg'))} `;
    case 'nary':
      return `${scripted(setting('chr') ?? '∫', part('sub'), part('sup'))} ${part('e')}`;
    case 'func':
      return ` ${part('fName')}${isBracketed(part('e')) ? part('e') : `(${part('e')})`}`;
    case 'd':
      return `${setting('begChr') ?? '('}${all(element, 'e')
        .map(textOf)
        .join(setting('sepChr') ?? '|')}${setting('endChr') ?? ')'}`;
    case 'm':
      return matrix(all(element, 'mr').map((row) => all(row, 'e').map(textOf)));
    case 'eqArr':
      return all(element, 'e').map(textOf).join('; ').replaceAll('&', '');
    case 'oMathPara':
      return all(element, 'oMath').map(textOf).join('; ');
    case 'acc':
      return grouped(part('e')) + (setting('chr') ?? '\u0302');
    case 'bar':
      return grouped(part('e')) + (setting('pos') === 'top' ? '\u0305' : '\u0332');
    case 'phant':
      return /^(0|off|false)$/.test(setting('show') ?? '') ? '' : undefined;
    default:
      return undefined;
  }
}

function omml(element: Xml): Term {
  const term = ommlStructure(element) ?? sequence(element.children.map(omml));
  return typeof term === 'string' ? { text: term } : term;
}

function mathmlStructure({ name, text, attributes }: Xml, terms: readonly Term[]): Term | string {
  const parts = terms.map(({ text }) => text.trim());
  const [first = '', second = '', third = ''] = parts;
  switch (name) {
    case 'annotation':
    case 'annotation-xml':
    case 'mphantom':
      return '';
    case 'mspace':
      return ' ';
    case 'mtext':
      return text + parts.join('');
    case 'semantics':
    case 'maction':
      return terms[0] ?? '';
    case 'mfrac':
      return fraction(first, second, Number.parseFloat(attributes.linethickness ?? '') !== 0);
    case 'msup':
      return scripted(first, '', second);
    case 'mover':
      return /^[\^ˆ¯‾~˜˙→\p{M}]$/u.test(second) ? grouped(first) + second : scripted(first, '', second);
    case 'msub':
    case 'munder':
    case 'msubsup':
    case 'munderover':
      return scripted(first, second, third) + (/^(?:[∑∏∫∮⋃⋂]|lim)$/.test(first) ? ' ' : '');
    case 'mmultiscripts':
      return parts.length > 3 && parts.length % 2 === 0
        ? ` ${scripted('', parts.at(-2), parts.at(-1))}${parts.length > 4 ? scripted(first, second, third) : first}`
        : scripted(first, second, third);
    case 'msqrt':
      return `${root(sequence(terms).text.trim())} `;
    case 'mroot':
      return `${root(first, second)} `;
    case 'mfenced':
      return `${attributes.open ?? '('}${parts.join(attributes.separators?.trim().charAt(0) ?? ',')}${attributes.close ?? ')'}`;
    case 'mtable':
      return parts.join('; ');
    case 'mtr':
    case 'mlabeledtr':
      return matrix([parts]).replace(/, (?=[=<>≤≥≈])/g, ' ');
    default:
      return terms.length > 0 ? sequence(terms) : text.trim();
  }
}

function mathml(element: Xml): Term {
  const term = mathmlStructure(element, element.children.map(mathml));
  return typeof term === 'string' ? { text: term } : term;
}

export const fromOmml = (equation: Xml): string => tidy(omml(equation).text);
export const fromMathml = (equation: Xml): string => tidy(mathml(equation).text);
