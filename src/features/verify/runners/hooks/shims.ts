// Shell scripts that stand in front of a program on the PATH. Each gets the program's name and arguments.
import { source } from './source.ts';

/** Puts the hooks into the environment. It is run again before each interpreter, since a script may have set these. */
export const ARM = source`
case "$NODE_OPTIONS" in *"$HEDDLE_TESTS"*) ;; *) export NODE_OPTIONS="--require \"$HEDDLE_TESTS/preload.cjs\" $NODE_OPTIONS" ;; esac
case "$PYTHONPATH" in *"$HEDDLE_TESTS"*) ;; *) export PYTHONPATH="$HEDDLE_TESTS/python\${PYTHONPATH:+:$PYTHONPATH}" ;; esac
`;

/**
 * A shim first leaves the PATH, or a version manager's own shim could find it again, without end. The hooks in Node and
 * Python put it back for their children.
 */
export const PRELUDE = source`
folder=\${0%/bin/*} program=$1
shift
unset _
without() { case "$1" in *"$2"*) rest=\${1%%"$2"*}\${1#*"$2"} ;; *) rest=$1; return 1 ;; esac; }
while without "$PATH" "$folder/bin:"; do PATH=$rest; done
case ":$PATH" in *":$folder/bin") PATH=\${PATH%"$folder/bin"} ;; esac
[ -n "$HEDDLE_TESTS" ] || exec "$program" "$@"

disarm() {
  unset HEDDLE_TESTS
  without "$NODE_OPTIONS" "--require \"$folder/preload.cjs\" "; NODE_OPTIONS=$rest
  without "$PYTHONPATH" "$folder/python"; PYTHONPATH=\${rest#:}
  [ -n "$NODE_OPTIONS" ] || unset NODE_OPTIONS
  [ -n "$PYTHONPATH" ] || unset PYTHONPATH
}
begin() {
  disarm
  n=0
  for report in "$folder"/reports/*; do [ -e "$report" ] && n=$((n + 1)); done
  report=$folder/reports/$n.$$.$1
  : >"$report"
}
# Otherwise mawk waits for a full buffer.
by_line() { if command -v mawk >/dev/null; then mawk -W interactive "$@"; else awk "$@"; fi; }
leave() { read -r code <"$folder/code.$$"; exit "\${code:-1}"; }
read -r root <"$folder/root"
`;

export const INTERPRETER = source`
# With its permission model on, Node may not read the hook.
case " $* " in *" --permission "* | *" --experimental-permission "*) disarm ;; *) . "$folder/arm.sh" ;; esac
for word; do shift; [ "$word" = --test-update-snapshots ] || set -- "$@" "$word"; done
exec "$program" "$@"
`;

export const GO = source`
case "$1 $3" in "test "* | "-C test") ;; *) exec "$program" "$@" ;; esac
case " $* " in *" -c "* | *" -h "* | *" -list"*) exec "$program" "$@" ;; esac
if [ "$1" = -C ]; then cd "$2" || exit; shift 2; fi
shift
if [ "$1" = -C ]; then cd "$2" || exit; shift 2; fi
begin go
grep -rsE --include=go.mod --include='*_test.go' --exclude-dir=node_modules --exclude-dir=vendor --exclude-dir='.?*' \
  '^(module |func (Test|Example|Fuzz))' "$root"/* /dev/null >>"$report"

here=$(pwd -P) style=plain
for word; do
  shift
  case $word in
    -failfast | --failfast | -failfast=*) continue ;;
    -json | --json) style=json ;;
    -v | --v | -v=true | -bench*) [ $style = json ] || style=verbose ;;
    ./...)
      found=
      while IFS= read -r file; do
        case $file in "$here"/*_test.go) [ -f "$file" ] && found=1 && file=./\${file#"$here"/} && set -- "$@" "\${file%/*}" ;; esac
      done <"$folder/only"
      [ -z "$found" ] || continue ;;
  esac
  set -- "$@" "$word"
done
{ "$program" test -json -count=1 -failfast=false "$@"; echo $? >"$folder/code.$$"; } |
  REPORT=$report by_line -v style=$style -f "$folder/go.awk"
leave
`;

/** Keeps the JSON, and prints what `go test` would have. */
export const GO_OUTPUT = source`
function field(name,    text) {
  if (!match($0, "\"" name "\":\"([^\"\\\\]|\\\\.)*\"")) return ""
  text = substr($0, RSTART + length(name) + 4, RLENGTH - length(name) - 5)
  gsub(/\\\\/, "\001", text); gsub(/\\n/, "\n", text); gsub(/\\t/, "\t", text); gsub(/\\"/, "\"", text)
  gsub(/\\u003c/, "<", text); gsub(/\\u003e/, ">", text); gsub(/\\u0026/, "\\&", text); gsub(/\\u001b/, "\033", text)
  gsub(/\001/, "\\", text)
  return text
}
{ print >> ENVIRON["REPORT"]; fflush(ENVIRON["REPORT"]) }
style == "json" || !/^[{]/ { print; fflush(); next }
{
  text = field("Output"); test = field("Test"); action = field("Action"); package = field("Package")
  key = package " " test
  if (style == "verbose") printf "%s", text
  else if (test == "") {
    if (text ~ /^FAIL/) for (other in held) if (index(other, key) == 1) { printf "%s", held[other]; delete held[other] }
    if (text != "PASS\n") printf "%s", text
  } else if (action == "fail") { printf "%s", held[key]; delete held[key] }
  else if (action == "pass" || action == "skip") delete held[key]
  else if (text ~ /^ *--- FAIL/) held[key] = text held[key]
  else if (text !~ /^=== /) held[key] = held[key] text
  fflush()
}
`;

export const CARGO = source`
toolchain=
case $1 in +*) toolchain=$1; shift ;; esac
cargo() { command "$program" $toolchain "$@"; }
before=
while case $1 in -q | --quiet | --offline | --locked | --frozen) true ;; *) false ;; esac; do before="$before $1"; shift; done
case "$1 $* " in
  *" --no-run "* | *" --list "* | *" --help "* | *" --message-format"*) exec "$program" $toolchain $before "$@" ;;
  "test "* | "t "*) shift ;;
  *) exec "$program" $toolchain $before "$@" ;;
esac
begin cargo
export INSTA_UPDATE=no
set -- $before "$@"
manifest= previous= selects= scope= fewer=
for word; do
  shift
  case $previous in --manifest-path) manifest=$word ;; esac
  case $word in
    -q | --quiet | --no-fail-fast | --fail-fast) continue ;;
    --manifest-path=*) manifest=\${word#*=} ;;
    --lib | --doc | --bin* | --test | --test=* | --tests | --example* | --bench* | --all-targets) selects=1 ;;
    -p* | --package* | --exclude*) scope=some ;;
  esac
  previous=$word
  set -- "$@" "$word"
done
if [ -z "$selects" ]; then
  targets=
  while IFS= read -r file; do
    name=\${file##*/}
    case $file in
      */tests/"$name") case $name in *[!A-Za-z0-9_.-]*) ;; *.rs) [ -f "$file" ] && targets="$targets --test \${name%.rs}" ;; esac ;;
      *.rs) targets= fewer=--tests; break ;;
    esac
  done <"$folder/only"
fi
cargo metadata --no-deps --offline --format-version 1 \${manifest:+--manifest-path "$manifest"} >>"$report" 2>/dev/null
[ -n "$selects$targets$scope$fewer" ] || echo "heddle: every target" >>"$report"

run() { cargo test --no-fail-fast "$@" 2>&1; }
keep() { REPORT=$report by_line -f "$folder/cargo.awk"; }
{ run $targets $fewer "$@"; echo $? >"$folder/code.$$"; } | keep
# A file under tests/ need not be a target of the chosen packages.
if [ -n "$targets" ] && grep -q '^error: no test target named' "$report"; then
  targets=
  { run "$@"; echo $? >"$folder/code.$$"; } | keep
fi
# Cargo runs no test if one target does not compile, so each is tried alone.
if [ -z "$selects" ] && grep -Eq '^error: could not compile .*\((.* )?(test|example)' "$report" && ! grep -q '^running ' "$report"; then
  names=$(cargo test --test --no-run "$@" 2>&1 </dev/null | sed -n 's/^    \([A-Za-z0-9_-]*\)$/--test=\1/p' | sort -u)
  [ -z "$targets" ] || names=$(printf -- '--test=%s\n' $targets | grep -v '=--test$')
  [ -n "$targets" ] || names="--lib --bins --doc $names"
  for target in $names; do
    if cargo test "$target" --no-run "$@" >/dev/null 2>&1 || [ "$target" = --doc ]; then run "$target" "$@"; fi
  done | grep -v '^error: no library targets' | keep
fi
leave
`;

/** Cargo does not say whose `tests/api.rs` it runs, but the list of sources beside the binary does. */
export const CARGO_OUTPUT = source`
{ print; fflush(); gsub(/\033\[[0-9;]*m/, ""); print >> ENVIRON["REPORT"] }
/^ +Running .*\)$/ {
  list = $0; sub(/^[^(]*\(/, "", list); sub(/\)$/, ".d", list)
  if ((getline sources < list) > 0) { sub(/^[^:]*: /, "", sources); print "heddle: sources " sources >> ENVIRON["REPORT"] }
  close(list)
}
{ fflush(ENVIRON["REPORT"]) }
`;

export const MAVEN = source`
case " $* " in *" test "* | *" verify "* | *" package "* | *" install "* | *:test*) begin maven ;; *) exec "$program" "$@" ;; esac
classes=
while IFS= read -r file; do
  case $file in *.java | *.kt | *.groovy | *.scala) file=\${file##*/}; classes=$classes,\${file%.*} ;; esac
done <"$folder/only"
case " $* " in *" -Dtest="*) classes= ;; esac
for word; do shift; case $word in -ff | --fail-fast) ;; *) set -- "$@" "$word" ;; esac; done
[ -z "$classes" ] || set -- "$@" "-Dtest=\${classes#,}" -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false
exec "$program" --fail-at-end "$@" -Dsurefire.skipAfterFailureCount=0
`;

export const GRADLE = source`
case " $* " in *[tT]est* | *check* | *" build "*) begin gradle ;; *) exec "$program" "$@" ;; esac
for word; do shift; [ "$word" = --fail-fast ] || set -- "$@" "$word"; done
exec "$program" --continue --init-script "$folder/init.gradle" "-Dheddle.only=$folder/only" "$@"
`;

export const GRADLE_INIT = source`
def classes = new File(gradle.startParameter.systemPropertiesArgs['heddle.only'] ?: System.getProperty('heddle.only')).readLines()
  .findAll { it ==~ /.*\.(java|kt|groovy|scala)/ }.collect { it.replaceAll(/.*\/|\.\w+$/, '') }
allprojects {
  afterEvaluate { project ->
    project.tasks.withType(Test).configureEach { task ->
      task.outputs.upToDateWhen { false }
      task.outputs.cacheIf { false }
      task.failFast = false
      if (classes) task.filter.failOnNoMatchingTests = false
      classes.each { task.filter.includeTestsMatching(it) }
    }
  }
}
`;

/** Adds the XML files that this run wrote to its report, after the names of the test sources. */
export const GATHER_JUNIT = source`
for report in "$folder"/reports/*.maven "$folder"/reports/*.gradle; do
  [ -f "$report" ] || continue
  {
    find "$root" -name node_modules -prune -o -name .git -prune -o -type f -path '*/src/*[tT]est*/*' -print
    find "$root" -name node_modules -prune -o -name .git -prune -o -type f -name 'TEST-*.xml' -newer "$folder/root" -print | sort |
      while IFS= read -r file; do printf '\nheddle: report %s\n' "$file"; cat "$file"; done
  } >"$report"
  break
done
`;
