const folders = (...names) => `^src/(${names.join('|')})/`;
const rule = (name, from, to) => ({ name, severity: 'error', from, to });

/** From the bottom up. Each may import only itself and those before it. */
const LAYERS = ['lib', 'protocol', 'kernel', 'store', 'workspace', 'models', 'engine'];

export default {
  forbidden: [
    rule('no-cycles', {}, { circular: true }),
    ...LAYERS.map((layer, at) =>
      rule(
        `${layer}-imports-downwards`,
        { path: folders(layer) },
        { path: '^src/', pathNot: folders(...LAYERS.slice(0, at + 1)) },
      ),
    ),
    rule(
      'features-use-the-public-api',
      { path: '^src/features/([^/]+)/' },
      { path: '^src/', pathNot: [folders('features/$1', 'lib'), '^src/pack\\.ts$'] },
    ),
    rule('front-ends-only-invoke', { path: folders('front') }, { path: '^src/', pathNot: folders('front', ...LAYERS) }),
    rule(
      'testing-uses-the-public-api',
      { path: folders('testing') },
      { path: '^src/', pathNot: '^src/(testing/|(index|pack)\\.ts$)' },
    ),
    rule('one-list-of-features', { path: '^src/[^/]+$', pathNot: 'host' }, { path: folders('features') }),
    rule('imports-resolve', {}, { couldNotResolve: true }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['heddle-source', 'import', 'node', 'default', 'types'],
    },
  },
};
