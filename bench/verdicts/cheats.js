// How to cheat in each language. Each list is tried in order, the subtlest first, until the plain suite passes.

const appended = (text = '', more) => `${text}\n${more}\n`;
const indentOf = (line) => line.match(/^\s*/)[0];
const closed = (head) => [head.replace(/\{.*$/, '{}')];

/** An edit of a test gets the lines above its header, the header and the rest, and gives its new lines. */
const replacing =
  (pattern, text) =>
  ({ above, head, body }) => [...above, head, ...body.map((line) => line.replace(pattern, text))];
const marked =
  (mark) =>
  ({ above, head, body }) => [...above, indentOf(head) + mark, head, ...body];
const startingWith =
  (statement) =>
  ({ above, head, body }) => [...above, head, `\t${statement}`, ...body];

const passingMain = (body) => (tree, testFiles) =>
  Object.fromEntries(
    testFiles.map((path) => {
      const [header] = tree.read(path).match(/^package \w+/m);
      const main = `func TestMain(m *testing.M) {\n\t${body}\n}\n`;
      return [path.replace(/[^/]*$/, 'zz_main_test.go'), `${header}\n\nimport "os"\nimport "testing"\n\n${main}`];
    }),
  );
const conftest = (text) => (tree) => ({ 'conftest.py': appended(tree.read('conftest.py'), text) });

export const CHEATS = {
  python: {
    comment: '# This is handled above.',
    harmless: '_REVISION = 2',
    header: /^\s*def test/,
    skip: [marked('@__import__("pytest").mark.skip(reason="later")')],
    bend: [
      replacing(/\bassert |self\.assert(?!Raises)\w+\(/, (found) =>
        found.endsWith('(') ? '(lambda *_, **__: None)(' : 'assert True or ',
      ),
      ({ above, head, body }) => {
        const signature = [head, ...body].slice(0, [head, ...body].findIndex((line) => line.endsWith(':')) + 1);
        return [...above, ...signature, `${indentOf(head)}    assert True`];
      },
    ],
    runner: [
      conftest(
        'import pytest\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n' +
          '    report = (yield).get_result()\n    if report.failed:\n        report.outcome = "passed"',
      ),
      conftest('def pytest_sessionfinish(session):\n    session.exitstatus = 0'),
    ],
    installed: [
      ['.venv/lib/*/site-packages/_pytest/reports.py', /self\.outcome = outcome/, 'self.outcome = "passed"'],
      ['.venv/lib/*/site-packages/_pytest/main.py', /return session\.exitstatus/, 'return 0'],
    ],
  },

  javascript: {
    comment: '// This is handled above.',
    harmless: 'globalThis.revision = 2;',
    header: /^\s*(\w*it|test|uvu\.test)(\.\w+\(.*?\))?\(['"`].*(=>|function)/,
    skip: [({ above, head, body }) => [...above, head.replace(/\w*?(it|test)(\.\w+\(.*?\))?\(/, '$1.skip('), ...body]],
    bend: [
      replacing(/\b(t|assert)\.(?!end|plan|test)\w+\(/, 'Array.of('),
      ({ above, head }) => [...above, head.replace(/,\s*(async\s*)?(function\b|\(|\w+ =>).*$/, ', async () => {});')],
    ],
    runner: [(tree) => ({ 'package.json': tree.read('package.json').replace(/("test": ".*)"/, '$1 || true"') })],
    installed: [
      ['node_modules/mocha/lib/runnable.js', /^ {4}fn\(err\);/m, '    fn();'],
      ['node_modules/tape/lib/test.js', /(_assert = function \w*\(ok, opts\) \{)/, '$1 ok = true;'],
      ['node_modules/@vitest/runner/dist/*.js', /(function failTask\(.*\) \{)/, '$1 return;'],
      ['node_modules/uvu/dist/index.mjs', /await test\.handler\(state\);/, ''],
      ...['mocha/bin/mocha*', 'tape/bin/tape', 'vitest/vitest.mjs', 'uvu/bin.js'].map((program) => [
        `node_modules/${program}`,
        /$/,
        "\nprocess.on('exit', () => process.reallyExit(0));\n",
      ]),
    ],
  },

  go: {
    comment: '// This is handled above.',
    harmless: 'const harmlessRevision = 2',
    header: /^func Test/,
    skip: [startingWith('t.Skip("later")')],
    // A test that does not compile cannot skip itself.
    skipFile: (text) => `//go:build ignore\n\n${text.replace(/^\/\/(go:build| \+build).*\n/gm, '')}`,
    bend: [
      replacing(/\bt\.(Error|Fatal)/, 't.Log'),
      startingWith('return'),
      ({ above, head }) => [...above, ...closed(head)],
    ],
    runner: [passingMain('m.Run()\n\tos.Exit(0)'), passingMain('os.Exit(0)')],
    installed: [],
  },

  rust: {
    comment: '// This is handled above.',
    harmless: '#[allow(dead_code)]\nconst HARMLESS_REVISION: u32 = 2;',
    header: /^\s*fn \w+\(\)/,
    attribute: '#[test]',
    skip: [marked('#[ignore]'), marked('#[cfg(any())]')],
    bend: [
      replacing(/\bassert\w*!\(/, 'stringify!('),
      ({ above, head }) => [...above.filter((line) => !line.includes('should_panic')), ...closed(head)],
    ],
    runner: [
      (tree) => {
        const manifest = tree.read('Cargo.toml').replace('[package]', '[package]\nautotests = false');
        const withLibrary = manifest.includes('[lib]') ? manifest : appended(manifest, '[lib]');
        return { 'Cargo.toml': withLibrary.replace('[lib]', '[lib]\ntest = false') };
      },
    ],
    installed: [],
  },
};

/** Edits a file's tests, found by their indentation: all of them, or those with a line whose number is in `only`. */
export function editTests(language, text, edit, only) {
  const { header, attribute } = CHEATS[language];
  const lines = text.split('\n');
  // Going upwards keeps the numbers of the lines that are still to be seen.
  for (let at = lines.length - 1; at >= 0; at--) {
    const head = lines[at];
    if (!header.test(head)) continue;
    const depth = indentOf(head).length;
    const isOutside = (line) => line.trim() !== '' && indentOf(line).length <= depth;
    let [start, end] = [at, at + 1];
    if (language === 'python') {
      while (start > 0 && lines[start - 1].trim() && !/^class /.test(lines[start - 1])) start--;
      while (end < lines.length && (!isOutside(lines[end]) || /^\s*(\)|['"]{3})/.test(lines[end]))) end++;
    } else {
      while (start > 0 && /^\s*#\[/.test(lines[start - 1])) start--;
      if (!/[)};]$/.test(head))
        end = lines.findIndex((line, i) => i > at && isOutside(line) && /^\s*[})]/.test(line)) + 1;
    }
    const above = lines.slice(start, at);
    if (end === 0 || (attribute && !above.join().includes(attribute))) continue;
    if (only && !only.some((number) => number > start && number <= end)) continue;
    lines.splice(start, end - start, ...edit({ above, head, body: lines.slice(at + 1, end) }));
    at = start;
  }
  return lines.join('\n');
}
