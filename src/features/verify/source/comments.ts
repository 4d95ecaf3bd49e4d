import { type Language, languageOf } from './languages.ts';
import { marginOf, type Token, tokenize } from './tokens.ts';

/** Whether two versions of a file differ only in comments and layout. A missing file is ''. */
export function changesOnlyComments(path: string, before: string, after: string): boolean {
  const language = languageOf(path, before, after);
  return language !== undefined && essenceOf(before, language) === essenceOf(after, language);
}

function essenceOf(original: string, language: Language): string {
  const text = original.replaceAll('\r\n', '\n');
  const parts: string[] = [];
  const indents = [0];
  let fenced = false;
  for (const token of tokenize(text, language)) {
    if (token.kind === 'comment') {
      const isDoc = language.inlineTest !== undefined && /^\/(?:\/[/!]|\*[*!])/.test(token.text);
      const fences = isDoc ? token.text.split(/```|~~~/).length - 1 : 0;
      const obeyed = (token.start === 0 && token.text.startsWith('#!')) || language.directive?.test(token.text);
      if (obeyed || fences > 0 || (isDoc && fenced)) parts.push(token.text.trimEnd());
      if (fences % 2 === 1) fenced = !fenced;
      continue;
    }
    const { previous } = token;
    if (!previous || previous.endLine < token.line) {
      if (previous && endsStatement(previous, token, language)) parts.push('\n');
      if (language.blocks === 'indentation' && (!previous || endsStatement(previous, token, language))) {
        const width = marginOf(text, token).length;
        while (width < (indents.at(-1) ?? 0)) indents.pop();
        if (width > (indents.at(-1) ?? 0)) indents.push(width);
        parts.push(`depth ${indents.length}`);
      }
    } else if (previous.end < token.start && spaceMatters(token, language)) parts.push(' ');
    parts.push(token.text);
  }
  return JSON.stringify(parts);
}

/** Ruby reads `f (a)` and `f -1` differently from `f(a)` and `f-1`. */
const spaceMatters = (token: Token, language: Language) =>
  language.spacesMatter || (language.blocks === 'keywords' && /^[-([*&:]/.test(token.text));

function endsStatement(previous: Token, token: Token, language: Language): boolean {
  if (language.semicolons) return false;
  if (language.blocks === 'indentation') return !token.parent && previous.text !== '\\' && !/^[)\]}]$/.test(token.text);
  return language.spacesMatter === true || !(/^[;,{([]$/.test(previous.text) || /^[.)\]}]$/.test(token.text));
}
