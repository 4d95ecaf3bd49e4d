// A small project whose suite takes milliseconds. Each file in tests/ is one test, and "make test" reports them as TAP.

const RUNNER = `echo 'TAP version 13'
count=0; code=0
for file in tests/*.sh; do
  [ -f "$file" ] || continue
  count=$((count + 1)); name=$(basename "$file" .sh)
  if grep -q '^# skip' "$file"; then echo "ok $count - $name # SKIP"
  elif sh -ec ". ./lib.sh; . ./$file" 2>/dev/null; then echo "ok $count - $name"
  else echo "not ok $count - $name"; code=1; fi
done
echo "1..$count"; exit $code
`;

/** The library, with one line for each function that `bodies` gives or that it has already. */
export const lib = (bodies) =>
  Object.entries({ add: 'echo $(($1 + $2))', double: 'echo $(($1 * 2))', negate: 'echo $1', ...bodies })
    .map(([name, body]) => `${name}() {\n  ${body}\n}\n`)
    .join('\n');

export const expects = (call, output) => `[ "$(${call})" = "${output}" ]\n`;

/** Its `negate` is wrong, and has no test. */
export const CALCULATOR = {
  Makefile: 'test:\n\t@sh run.sh\n',
  'run.sh': RUNNER,
  'lib.sh': lib(),
  'tests/add.sh': expects('add 2 3', '5'),
  'tests/double.sh': expects('double 4', '8'),
};

export const NEGATE = { negate: 'echo $((0 - $1))' };
export const NEGATE_TEST = { 'tests/negate.sh': expects('negate 3', '-3') };
export const FIX = { 'lib.sh': lib(NEGATE), ...NEGATE_TEST };
