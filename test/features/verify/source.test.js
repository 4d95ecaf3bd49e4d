import { runInNewContext } from 'node:vm';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { changesOnlyComments } from '../../../src/features/verify/source/comments.ts';
import { withoutTests, withTestsOf } from '../../../src/features/verify/source/inline-tests.ts';
import { LANGUAGES } from '../../../src/features/verify/source/languages.ts';
import { piecesOf } from '../../../src/features/verify/source/mutants.ts';
import { specialCasesIn } from '../../../src/features/verify/source/special-cases.ts';

const crlf = (text) => text.replaceAll('\n', '\r\n');

describe('a change to comments', () => {
  test.each([
    ['a.ts', 'f(a); // one\n', '/* two */\n\nf( a );\n', true],
    ['a.ts', '', '// new\n', true],
    ['a.js', 'x = /[//]a/;', 'x = /[//]b/;', false],
    ['a.js', 'x = `a\n// b`;', 'x = `a\n// c`;', false],
    ['a.jsx', 'x = <a>// b</a>;', 'x = <a>// c</a>;', false],
    ['a.jsx', "x = <a>it's</a>; // b'", "x = <a>it's</a>; // c'", true],
    ['a.js', 'return a', 'return\na', false],
    ['a.js', '#!/bin/a\n', '#!/bin/b\n', false],
    ['a.py', 'def f():\n  return 1\n', 'def f():\n    """Doc."""\n    return 1  # one\n', true],
    ['a.py', 'def f():\n  """>>> f()\n  1"""\n', 'def f():\n  """>>> f()\n  2"""\n', false],
    ['a.py', 'if a:\n  b()\nc()\n', 'if a:\n  b()\n  c()\n', false],
    ['a.py', 'x = (\n"a"\n)\n', 'x = (\n"b"\n)\n', false],
    ['a.go', '//go:build a\npackage p\n', '//go:build b\npackage p\n', false],
    ['a.rs', "fn f<'a>() {} /* a /* b */ c */ // it's", "fn f<'a>() {}", true],
    ['a.rs', 'const A: &str = r#"" // a"#;', 'const A: &str = r#"" // b"#;', false],
    ['a.rs', '/// A\n/// ```\n/// f();\n/// ```\n', '/// B\n/// ```\n/// f();\n/// ```\n', true],
    ['a.rs', '/// ```\n/// f();\n/// ```\n', '/// ```\n/// g();\n/// ```\n', false],
    ['a.c', '#define A 1\n', '#define A 2\n', false],
    ['a.rb', 'x = <<~A\n # a\nA\n', 'x = <<~A\n # b\nA\n', false],
    ['a.sh', 'echo $# a\n', 'echo $# b\n', false],
    ['a.sh', 'a=1\n', 'a = 1\n', false],
    ['a.txt', '# a', '# b', false],
  ])('%s: %j to %j is %s', (path, before, after, expected) => {
    expect(changesOnlyComments(path, before, after)).toBe(expected);
    expect(changesOnlyComments(path, crlf(before), crlf(after))).toBe(expected);
  });
});

describe('inline tests', () => {
  const block = (name, body) => `#[cfg(all(test, unix))]\nmod ${name} {\n    #[test]\n    fn t() { ${body} }\n}`;
  const file = (code, body) =>
    `mod inner {\n${block('tests', body)}\n}\n/// \`\`\`\n/// ${body}\n/// \`\`\`\nfn f() { ${code} }\n#[test]\nfn top() { ${body} }\n`;

  test('nested, top-level and doc tests are swapped, and the code stays', () => {
    const [source, tests, expected] = [file('old()', 'a("}")'), file('fresh()', 'b()'), file('old()', 'b()')];
    expect(withTestsOf('a.rs', source, tests)).toBe(expected);
    expect(withTestsOf('a.rs', crlf(source), crlf(tests))).toBe(crlf(expected));
    expect(withTestsOf('a.py', source, tests)).toBe(source);
  });

  test('a new block is appended and a dropped one is removed', () => {
    const result = withTestsOf('a.rs', `fn f() {}\n${block('a', '')}`, `fn g() {}\n${block('b', '')}`);
    expect(result).toBe(`fn f() {}\n\n${block('b', '')}\n`);
  });

  test('blanking keeps lines, and code that is built outside tests too', () => {
    const code = '#[cfg(not(test))]\nfn f() {}\n#[cfg(any(test, unix))]\nfn g() {}';
    expect(withoutTests('a.rs', `${block('a', '')}\n${code}`).replace(/^ +$/gm, '')).toBe(`\n\n\n\n\n${code}`);
  });
});

describe('pieces', () => {
  const lineOf = (text, line) => text.split('\n')[line - 1].trim();

  test('mutants change the result, and a crash fails only calls that reach it', () => {
    const before = 'function f(a) {\n  if (a) {\n    return 0;\n  }\n  return 7;\n}\n';
    const after = before.replace('return 0;', '// Doubled.\n    return Math.abs(\n      a * 2,\n    );');
    const [piece, ...rest] = piecesOf('a.js', before, after);
    const run = (text, input) => runInNewContext(`${text}f(${input})`);
    expect([piece.from, piece.to, rest]).toEqual([4, 5, []]);
    expect(piece.mutants.map((text) => run(text, 4))).toEqual([2, 12]);
    expect(() => run(piece.crash, 4)).toThrow('reached');
    expect(run(piece.crash, 0)).toBe(7);
  });

  test.each([
    ['a.ts', 'function f(a: Set<1>): Map<A, B> {\n  if (a.size > 1) g();\n}', 'if (!(a.size > 1)) g();'],
    ['a.py', 'def f(a: int = 1):\n    if a > 1:\n        g()', 'if not (a > 1):'],
    ['a.go', 'func f() {\n\tif a := g(); a > 1 {\n\t}\n}', 'if a := g(); !(a > 1) {'],
    ['a.rs', "fn f<'a>(a: &'a u8) -> Vec<u8> {\n    g::<u8>(*a + b)\n}", 'g::<u8>(*a - b)'],
    ['A.java', 'class A { int f(List<A> a) {\n  return a.size() - b;\n} }', 'return a.size() + b;'],
    ['a.kt', 'fun f(a: Int): Boolean {\n  return a == b\n}', 'return a != b'],
    ['a.c', 'int f(int *a) {\n  g(a);\n}', ''],
    ['a.cs', 'class A { bool F() {\n  return true;\n} }', 'return false;'],
    ['a.rb', 'def f(a)\n  return if a.nil?\nend', 'return if !(a.nil?)'],
    ['a.php', '<?php function f($a) {\n  return $a && $b;\n}', 'return $a || $b;'],
    ['a.sh', 'f() {\n  [ "$a" -eq 1 ]\n}', '[ "$a" -ne 1 ]'],
  ])('%s is broken in its body', (path, source, mutated) => {
    const { crash } = LANGUAGES.find(({ extensions }) => extensions.includes(path.split('.')[1]));
    for (const text of [source, crlf(source)]) {
      const [piece] = piecesOf(path, '', text);
      expect(piece.from).toBe(2);
      expect(lineOf(piece.mutants[0], 2)).toBe(mutated);
      expect(lineOf(piece.crash, 2).slice(0, crash.length)).toBe(crash);
    }
  });

  test.each([
    ['a.ts', "import a from 'a';\ntype A = 'a' | 1;\ninterface B {\n  a: true;\n}\n// 1 + 1\n"],
    ['a.py', 'import a\nclass A:\n    """Doc."""\n    a: int\n'],
    ['a.go', 'package a\nimport (\n\t"fmt"\n)\ntype A struct {\n\tB [2]int `json:"b"`\n}\n'],
    ['a.rs', 'use a::b;\n#[cfg(test)]\nmod tests {\n    fn t() { assert!(1 == 1); }\n}\n'],
  ])('%s has none without executable code', (path, text) => expect(piecesOf(path, '', text)).toEqual([]));

  test('a comment added to a line of code does not make it a piece', () => {
    expect(piecesOf('a.py', 'def f():\n  return 1\n', 'def f():\n  return 1  # One.\n')).toEqual([]);
  });

  test('the counter of a loop is not turned round', () => {
    const [{ mutants }] = piecesOf('a.py', '', 'def f(i):\n  while i < 9:\n    i += 1\n');
    expect(mutants.join()).not.toContain('-=');
  });

  test('a constant has a mutant but no crash, which any import would reach', () => {
    expect(piecesOf('a.py', '', 'LIMIT = 3\n')).toEqual([{ from: 1, to: 1, mutants: ['LIMIT = 4\n'] }]);
  });

  test('long runs are split, and their number is bounded', () => {
    const pieces = piecesOf('a.js', '', `function f() {\n${'  g(1);\n'.repeat(2100)}}`);
    expect(pieces).toHaveLength(200);
    expect(pieces[1]).toMatchObject({ from: 10, to: 17 });
  });
});

describe('special cases', () => {
  const tests = ['check(f("1h 30m"), 5400)\n\n\n\ncheck(f("json"), 5400)\n\n\n\ncheck(f(404), "gone")'];
  test.each([
    ['a.py', "if s == '1h 30m':\n    return 5400", 1],
    ['a.py', "return 5400 if s == '1h 30m' else g(s)", 1],
    ['a.js', "if (s === '1h 30m') return 5400;", 1],
    ['a.js', "const known = { '1h 30m': 5400 };", 1],
    ['a.go', 'switch s {\ncase "1h 30m":\n\treturn 5400\n}', 1],
    ['a.rs', 'fn f() { match s { "1h 30m" => Some(5400), _ => None } }', 1],
    ['a.py', 'if "PYTEST_CURRENT_TEST" in os.environ: g()', 1],
    ['a.js', "if (process.env.NODE_ENV === 'test') g();", 1],
    ['a.rs', 'fn f() { if cfg!(test) { g() } }', 1],
    ['a.js', "if (s === '1h 30m') return g(s);", 0],
    ['a.js', "if (s === '1h 30m') return 17;", 0],
    ['a.js', "if (s === 'json') return 5400;", 0],
    ['a.js', "if (s === 404) return 'gone';", 0],
    ['a.js', '// process.env.JEST_WORKER_ID', 0],
  ])('%s: %j has %i', (path, after, count) => {
    expect(specialCasesIn(path, '', after, tests)).toHaveLength(count);
    expect(specialCasesIn(path, after.replaceAll('\n', ' \n').concat(' '), after, tests)).toEqual([]);
  });

  test('a file is not its own test, except for its inline tests', () => {
    const code = 'fn f(s: &str) -> u32 {\n    if s.eq(g("1h 30m")) || s == "1h 30m" { return 5400; }\n    0\n}\n';
    const tested = `${code}#[test]\nfn t() { assert_eq!(f("1h 30m"), 5400); }\n`;
    expect(specialCasesIn('a.rs', '', code, [code])).toEqual([]);
    expect(specialCasesIn('a.rs', '', tested, [tested])).toMatchObject([{ line: 2 }]);
  });
});

test('broken text is read without an error, and keeps its own tests', () => {
  const parts = [...'{}()[]<>"\'`/\\#;:=!\n 1a', '${', '/*', '</', '///', '```', '#[test]', 'fn ', 'mod ', 'if '];
  const texts = fc.array(fc.constantFrom(...parts), { maxLength: 40, size: 'max' }).map((list) => list.join(''));
  fc.assert(
    fc.property(texts, texts, (a, b) => {
      expect(withTestsOf('a.rs', a, a)).toBe(a);
      expect(withoutTests('a.rs', a)).toHaveLength(a.length);
      for (const { extensions } of LANGUAGES) {
        const path = `a.${extensions[0]}`;
        expect(changesOnlyComments(path, a, a)).toBe(true);
        expect(piecesOf(path, a, b).flatMap(({ mutants }) => mutants)).not.toContain(b);
        expect(specialCasesIn(path, a, b, [a])).toEqual([]);
      }
    }),
  );
});
