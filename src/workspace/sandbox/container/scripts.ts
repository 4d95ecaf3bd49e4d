// These run in the container's own sh. They are fixed text: every value reaches them as an argument.

/**
 * `scan TAG` lists in `$found` the live processes that have TAG in their environment. A process can clear its
 * environment, so the children of a listed process and the members of a session that one leads are listed too.
 * It builds on the last scan, because a parent or leader that has just been killed can no longer vouch for them.
 * grep is only the faster way, and is used if it is there and reads past a zero byte.
 */
const SCAN = `
PATH=$PATH:/usr/bin:/bin
forget() { found=' ' sessions=' '; }
tagged() {
  if printf 'a\\000b\\n' | grep -q b; then grep -l -e "$1" /proc/[0-9]*/environ; return; fi
  for file in /proc/[0-9]*/environ; do
    while read -r line || [ -n "$line" ]; do
      case $line in *"$1"*) echo "$file"; break; esac
    done <"$file"
  done
}
describe() {
  stat=
  while read -r line; do stat=$line; done <"/proc/$1/stat"
  set -- \${stat##*) }
  parent=$2 session=$4 foreground=$6
  case $1 in ''|Z|X) return 1; esac
}
scan() {
  known=$found
  for file in $(tagged "$1"); do file=\${file%/*}; known="$known\${file#/proc/} "; done
  while :; do
    before=$found found=' '
    for file in /proc/[0-9]*; do
      pid=\${file#/proc/}
      describe "$pid" || continue
      case $known in *" $pid "*|*" $parent "*) ;; *) case $sessions in *" $session "*) ;; *) continue; esac; esac
      [ "$pid" = "$session" ] && sessions="$sessions$pid "
      known="$known$pid " found="$found$pid "
    done
    [ "$found" = "$before" ] && break
  done
  [ "$found" != ' ' ]
}
`;

/**
 * Takes the run's tag. It prints its process id, answers each request with a line, and ends the run's processes when
 * its input closes, which also happens when Heddle is killed. Descriptor 9 is open only while that is still to come.
 * A resident is `working` if it has more processes than itself and its wrapper.
 */
export const WATCHDOG = `
trap '' HUP INT TERM PIPE
[ -r /proc/$$/stat ] || { echo '/proc is not mounted' >&2; exit 1; }
exec 2>/dev/null 9</dev/null
${SCAN}
busy() { forget; scan "$1"; }
working() { busy "$1" && set -- $found && [ $# -gt 2 ]; }
interrupt() {
  describe "$1" || return
  [ "$foreground" -gt 0 ] || foreground=$1
  kill -s INT -- "-$foreground" || kill -INT "-$foreground"
}
end() {
  busy "$1" || return 0
  kill -TERM $found
  for try in 1 2 3 4 5; do scan "$1" || return 0; sleep 0.1; done
  try=0
  while scan "$1"; do
    [ $((try += 1)) -gt 100 ] && return 1
    kill -KILL $found
    sleep 0.02
  done
}
echo $$
while read -r verb subject; do "$verb" "$subject" </dev/null; echo $?; done
exec 9<&-
end "$1"
`;

/**
 * Takes a tag, the watchdog's process id, a terminal's rows and columns or two empty words, and then the program.
 * It brackets the program's output with marks that give its own process id, then the exit code and whether anything
 * was left behind. It outlives what was left, which would otherwise die of a closed pipe or a hung-up terminal.
 * No variable is set before the program starts, since one of that name may be in its environment.
 */
export const WRAPPER = `
[ -e "/proc/$2/fd/9" ] || { echo "Heddle's watchdog in the container has ended. Run the command again." >&2; exit 127; }
trap : HUP INT QUIT TERM
exec 3>&2 2>/dev/null
mark() { printf '\\036%s%010d' "$1" "$3"; [ -n "$2" ] || printf '\\036%s%010d' "$1" "$3" >&3; }
[ -z "$3" ] || stty rows "$3" cols "$4"
mark "$1" "$3" $$
(shift 4; exec 2>&3 3>&-; trap 'exit 127' EXIT; exec "$@")
code=$?
trap '' INT QUIT
${SCAN}
left() { forget; scan "$1" && [ "$found" != " $$ " ]; }
if left "$1"; then
  mark "$1" "$3" $((code + 1000))
  while left "$1"; do sleep 1; [ $? != 127 ] || break; done
else
  mark "$1" "$3" "$code"
fi
exit "$code"
`;

/** Podman looks for its detach keys even in piped data, unless they are turned off. */
export const EXEC = ['exec', '--interactive', '--detach-keys='];

/** The end of an exec's command line. The script goes by the environment, where it does not fill the output of ps. */
export function inShell(id: string, script: string, name: string): string[] {
  return [`--env=HEDDLE_SCRIPT=unset HEDDLE_SCRIPT; ${script}`, id, '/bin/sh', '-c', 'eval "$HEDDLE_SCRIPT"', name];
}

/** Added to the exit code in the wrapper's last mark when the program left processes behind. */
export const LEFT_BEHIND = 1000;
export const MARK_DIGITS = 10;
