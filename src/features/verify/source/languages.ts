import { extname } from 'node:path';

/** The syntax of a language. Patterns for tokens are sticky; those for statements see tokens joined by spaces. */
export interface Language {
  readonly extensions: readonly string[];
  readonly comment: RegExp;
  /** Comments that a compiler, a loader or a test runner obeys. */
  readonly directive?: RegExp;
  readonly string: RegExp;
  /** Forms that nest or depend on their place, so that no pattern can match them. */
  readonly extras?: readonly ('nested-comments' | 'templates' | 'regex' | 'jsx' | 'docstrings')[];
  readonly blocks: 'braces' | 'indentation' | 'keywords';
  /** Whether a statement needs a semicolon, so that line ends mean nothing. */
  readonly semicolons?: boolean;
  /** Whether statements outside functions are a program's usual work. */
  readonly script?: boolean;
  /** Whether any space, even at a line's end, may matter. */
  readonly spacesMatter?: boolean;
  /** The start of a statement that does nothing at run time. */
  readonly declaration: RegExp;
  /** What goes before and after a condition to negate it. */
  readonly not?: readonly [string, string];
  /** A statement that fails, in a form after which a compiler sees no unreachable code. */
  readonly crash: string;
  /** The attribute that marks an item as a test, without spaces. */
  readonly inlineTest?: RegExp;
}

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join('|'), 'y');

const SLASHES = /\/\/[^\r\n]*|\/\*[\s\S]*?(?:\*\/|$)/y;
const HASH = /#[^\r\n]*/y;
// A string that never closes takes what is left, so that the search for its end is made only once.
const QUOTED = /"(?:[^"\\\n]|\\\r?[\s\S])*"?|'(?:[^'\\\n]|\\\r?[\s\S])*'?/y;
const MULTILINE = /"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\]|\\[\s\S])*'/y;
const TRIPLE = /"""[\s\S]*?"{3,}/y;
const HEREDOC = /<<[-~<]?(?: (?=['"]|[A-Z]+\b))?['"]?(?<end>[A-Za-z_]\w*)['"]?[\s\S]*?(?:\n[ \t]*\k<end>\b|$)/y;
const BANG = ['!(', ')'] as const;

export const LANGUAGES: readonly Language[] = [
  {
    extensions: ['js', 'jsx', 'mjs', 'cjs', 'ts', 'tsx', 'mts', 'cts'],
    comment: anyOf(SLASHES, /^#![^\r\n]*/),
    directive: /^\/\/\/\s*<|@(?:ts-|jsx|(?:vitest|jest)-environment)|__PURE__/,
    string: QUOTED,
    extras: ['templates', 'regex', 'jsx'],
    blocks: 'braces',
    declaration:
      /^(?:export )?(?:import [^(.]|(?:type|interface|declare|enum|const enum) \w)|^export (?:type )?[{*]|^.use \w+.(?: ;)?$|= require \(/,
    not: BANG,
    crash: "if (Date.now()) throw new Error('reached');",
  },
  {
    extensions: ['py', 'pyi'],
    comment: HASH,
    directive: /^#.*\bcoding[:=]|>>>/,
    string: anyOf(
      /[rRbBfFuUtT]{0,2}(?<quote>"""|''')(?:[^\\]|\\[\s\S])*?\k<quote>/,
      /[rRbBfFuUtT]{0,2}(?:"(?:[^"\\\n]|\\\r?[\s\S])*"|'(?:[^'\\\n]|\\\r?[\s\S])*')/,
    ),
    extras: ['docstrings'],
    blocks: 'indentation',
    script: true,
    declaration:
      /^(?:import|from|global|nonlocal|pass|__all__|__slots__)\b|^@|^\.\.\.$|^type \w|^if .*TYPE_CHECKING|^(?!else|try|except|finally)\w+ : (?:TypeAlias.*|[^=]*)$|= (?:\w+ \. )?(?:TypeVar|ParamSpec|NewType|Literal|Union|Callable) /,
    not: ['not (', ')'],
    crash: "raise BaseException('reached')",
  },
  {
    extensions: ['go'],
    comment: SLASHES,
    directive: /^\/\/(?:go:|export |line | ?\+build)|#(?:include|cgo)\b|^\/\/ (?:Unordered o|O)utput:/,
    string: anyOf(QUOTED, /`[^`]*`/),
    blocks: 'braces',
    declaration: /^(?:package|import|type) |^var \w[^=]*$/,
    not: BANG,
    crash: 'if true { panic("reached") };',
  },
  {
    extensions: ['rs'],
    comment: SLASHES,
    string: anyOf(
      /[bc]?r(?<hashes>#*)"[\s\S]*?(?:"\k<hashes>|$)/,
      /[bc]?"(?:[^"\\]|\\[\s\S])*"/,
      /b?'(?:[^'\\\n]|[\ud800-\udbff].|\\.[^'\n]{0,8})'/,
    ),
    extras: ['nested-comments'],
    blocks: 'braces',
    semicolons: true,
    declaration: /^(?:pub (?:\( \w+ \) )?)?(?:use|type|struct|enum|union|extern crate|macro_rules|mod \w+ ;)(?: |$)|^#/,
    not: BANG,
    crash: 'if true { panic!("reached") };',
    inlineTest: /^#\[(?:cfg\((?:test|all\((?:[^()]*,)?test(?:,.*)?\))\)|(?:\w+::)*test(?:\(.*\))?)\]$/,
  },
  {
    extensions: ['java'],
    comment: SLASHES,
    string: anyOf(TRIPLE, QUOTED),
    blocks: 'braces',
    semicolons: true,
    declaration: /^(?:package|import) /,
    not: BANG,
    crash: 'if (true) throw new Error("reached");',
  },
  {
    extensions: ['kt', 'kts'],
    comment: SLASHES,
    string: anyOf(TRIPLE, QUOTED),
    extras: ['nested-comments'],
    blocks: 'braces',
    declaration: /^(?:package|import|typealias) /,
    not: BANG,
    crash: 'if (true) throw Error("reached");',
  },
  {
    extensions: ['c', 'h', 'cc', 'cpp', 'cxx', 'hh', 'hpp'],
    // A line for the preprocessor is code that takes no part in the statements around it.
    comment: anyOf(/(?:#|\/\/)(?:\\\r?\n|[^\r\n])*/, SLASHES),
    directive: /^#/,
    string: anyOf(/R"(?<end>\w*)\([\s\S]*?\)\k<end>"/, QUOTED),
    blocks: 'braces',
    semicolons: true,
    declaration: /^(?:typedef|using|static_assert) |^enum (?:class )?(?:\w+ )?[{:]/,
    not: BANG,
    crash: '*(volatile int *)0 = 0;',
  },
  {
    extensions: ['cs'],
    comment: anyOf(SLASHES, HASH),
    directive: /^#/,
    string: anyOf(TRIPLE, /\$?@\$?"(?:[^"]|"")*"/, QUOTED),
    blocks: 'braces',
    semicolons: true,
    declaration: /^(?:global )?using [^(]*$|^namespace [^{]*;|^(?:\w+ )?enum /,
    not: BANG,
    crash: 'if (System.DateTime.Now.Year > 0) throw new System.Exception("reached");',
  },
  {
    extensions: ['rb', 'rake'],
    comment: anyOf(HASH, /(?<![^\n])=begin[\s\S]*?\n=end/),
    directive: /^#.*(?:frozen_string_literal|coding):/,
    string: anyOf(
      /"(?:#\{[^{}\n]*\}|#(?!\{)|[^"\\#]|\\[\s\S])*"/,
      MULTILINE,
      HEREDOC,
      /%[qQwWir]?(?:\([^)]*\)|\[[^\]]*\]|\{[^}]*\})/,
    ),
    extras: ['regex'],
    blocks: 'keywords',
    script: true,
    declaration: /^(?:require|require_relative|include|extend|private|protected|public|attr_\w+)\b/,
    not: BANG,
    crash: "raise Exception, 'reached';",
  },
  {
    extensions: ['php'],
    comment: anyOf(SLASHES, HASH, /<\?php|\?>[\s\S]*?(?:<\?php|$)/),
    directive: /^(?:#\[|<\?|\?>)/,
    string: anyOf(MULTILINE, HEREDOC),
    blocks: 'braces',
    semicolons: true,
    declaration: /^(?:use|declare|require|include)(?:_once)? |^namespace [^{]*;/,
    not: BANG,
    crash: "throw new \\Error('reached');",
  },
  {
    extensions: ['sh', 'bash', 'zsh'],
    comment: /(?<![^\s;])#[^\r\n]*/y,
    string: anyOf(/'[^']*'/, MULTILINE, HEREDOC, /\$\{[^}\n]*\}|\\[^\r\n]/),
    blocks: 'keywords',
    script: true,
    spacesMatter: true,
    declaration: /^(?:source|\.|set) /,
    crash: 'exit 97;',
  },
];

/** Longer texts are not read: they count as code of an unknown language. */
const MAX_LENGTH = 1_000_000;

export function languageOf(path: string, ...texts: string[]): Language | undefined {
  if (texts.some((text) => text.length > MAX_LENGTH)) return undefined;
  return LANGUAGES.find(({ extensions }) => extensions.includes(extname(path).slice(1)));
}
