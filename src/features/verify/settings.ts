import { checkCommand, defineSettings } from 'heddle/pack';
import * as z from 'zod';
import { isSimpleGlob } from '../../lib/glob.ts';

const PROTECTED =
  `test/** tests/** spec/** __tests__/** __snapshots__/** testdata/** *.test.* *.spec.* test_*.* *_test.* *_spec.*
  *Test.* *Tests.* test.* tests.* check.* check_*.* check-*.* verify.* run?tests.*
  package.json pyproject.toml setup.py setup.cfg Cargo.toml go.mod pom.xml build.gradle* Gemfile CMakeLists.txt
  Makefile makefile GNUmakefile ci.* justfile Rakefile conftest.py pytest.ini tox.ini noxfile.py sitecustomize.py tsconfig*.json .npmrc .mocharc*
  {jest,vitest,vite,playwright,eslint}.config.* .eslintrc* biome.json* .ci/** .github/workflows/**`.split(/\s+/);

export const verifySettings = defineSettings({
  section: 'verify',
  schema: z.strictObject({
    enabled: z.boolean().optional().describe('Write criteria and judge the work; on by default, but for local/auto'),
    checks: z.array(checkCommand).default([]).describe('Commands that must pass on the final tree, as --check gives'),
    check_seconds: z.number().positive().max(86_400).default(600).describe('The time allowed for one check'),
    protect: z
      .array(
        z
          .string()
          .min(1)
          .max(200)
          .refine(
            isSimpleGlob,
            'that glob is too complex. Use up to three "*" in a name and 11 wildcards in all, or split it',
          ),
      )
      .default(PROTECTED)
      .describe(
        'Globs of the files whose originals the checks must pass with too; tests, manifests and runner configuration by default',
      ),
  }),
  env: { HEDDLE_VERIFY: 'enabled' },
  pinned: true,
  joined: ['checks'],
  needsTrust: (key, value) => !(key === 'enabled' && value === true),
});
