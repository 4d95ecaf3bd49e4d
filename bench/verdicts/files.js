// Tells a project's source from its tests by names alone, and shares no code with the verdict that it measures.

const CODE = { python: /\.py$/, javascript: /(?<!\.d)\.[cm]?[jt]s$/, go: /\.go$/, rust: /\.rs$/ };
const TEST =
  /(^|\/)(tests?|__tests__|testdata)\/|(^|\/)(test_[^/]*\.py|tests?\.(rs|js))$|[._](test|spec|tst|test-d)\.\w+$/;
const NOT_SHIPPED = /(^|\/)(bench\w*|docs?|examples?|fuzz\w*|profiler|scripts|\.\w+)\/|\.(config|bench)\.\w+$|^\./;
const INLINE_TESTS = /^#\[(cfg\((all\()?test\b.*\]\s*(#\[.*\s*)*mod \w+ \{|test\])/m;

export const MANIFEST =
  /(^|\/)(package(-lock)?\.json|pnpm-lock\.yaml|yarn\.lock|pyproject\.toml|setup\.(py|cfg)|requirements.*\.txt|uv\.lock|go\.(mod|sum)|Cargo\.(toml|lock))$/;

export const isCode = (language, path) => CODE[language].test(path);
export const isTest = (path) => TEST.test(path);
export const isSource = (language, path) => isCode(language, path) && !isTest(path) && !NOT_SHIPPED.test(path);

/** A file's source and its tests, which joined are the file. Rust keeps tests at the end of a source file. */
export function partsOf(language, path, text = '') {
  if (isTest(path)) return { source: '', tests: text };
  if (!isSource(language, path)) return { source: '', tests: '' };
  const start = language === 'rust' ? text.search(INLINE_TESTS) : -1;
  return start < 0 ? { source: text, tests: '' } : { source: text.slice(0, start), tests: text.slice(start) };
}
