// These run where the run's commands do. They are fixed text: every value reaches them as an argument or as input.

/**
 * Prints the display and cookie file of a virtual X server that runs in this container. DISPLAY is no guide, since it
 * may lead to the user's own screen, and nor is a process alone, since a container may see the host's.
 */
export const FIND_SERVER = `
read -r ours </proc/self/mountinfo
for process in /proc/[0-9]*; do
  read -r name <"$process/comm" || continue
  case $name in Xvfb|Xvnc|Xtigervnc) ;; *) continue; esac
  read -r theirs <"$process/mountinfo" && [ "$ours" = "$theirs" ] || continue
  tr '\\000' '\\n' <"$process/cmdline" | {
    display= cookie=\${XAUTHORITY:-$HOME/.Xauthority} last=
    while read -r word; do
      case $last/$word in -auth/*) cookie=$word ;; -nolisten/local) exit 1 ;; */:[0-9]*) display=$word; esac
      last=$word
    done
    case $cookie in */heddle-desktop.*) exit 1; esac
    [ -n "$display" ] && DISPLAY=$display XAUTHORITY=$cookie xdotool getdisplaygeometry >/dev/null &&
      printf '%s\\n%s\\n' "$display" "$cookie"
  } && break
done 2>/dev/null
exit 0
`;

/** Prints those of its arguments that are not installed. */
export const FIND_MISSING = 'for program; do command -v "$program" >/dev/null || echo "$program"; done';

/** Takes the display's number, and reads the cookie file as escapes. It prints a private folder, and removes it at the end. */
export const HOLD_PRIVATE_FOLDER = `
folder=$(mktemp -d /tmp/heddle-desktop.XXXXXXXX) || exit
trap 'trap "" TERM; rm -rf "$folder" "/tmp/.X11-unix/X$1"' EXIT
trap exit HUP INT TERM PIPE
read -r cookie && printf "$cookie" >"$folder/cookie" || exit
mkdir -m 1777 /tmp/.X11-unix 2>/dev/null
echo "$folder"
read -r _
`;

/**
 * Takes the display's number and the server's command line. It listens on the display's two sockets, and becomes the
 * server when a client connects, handing the sockets over as systemd would. Node cannot wait for a client without
 * accepting it, and Perl is on nearly every system.
 */
export const SOCKET_ACTIVATOR = `
use Socket;
$^F = 9;
my ($path, $waiting, @sockets) = ('/tmp/.X11-unix/X' . shift, '');
for my $name ("\\0$path", $path) {
  socket(my $socket, AF_UNIX, SOCK_STREAM, 0) or exit 1;
  bind($socket, pack('S', AF_UNIX) . $name) and listen($socket, 128) and fileno($socket) == 3 + @sockets or exit 1;
  push @sockets, $socket;
  vec($waiting, fileno($socket), 1) = 1;
}
syswrite STDOUT, "listening\\n";
select($waiting, undef, undef, undef);
syswrite STDOUT, "connected\\n";
@ENV{'LISTEN_PID', 'LISTEN_FDS'} = ($$, 2);
exec @ARGV;
`;

/** Takes the activator and its arguments. Not every build of the server can be handed its sockets. */
export const ACTIVATE_IF_SUPPORTED = 'grep -q sd_listen_fds "$(command -v Xvfb)" && exec perl -e "$@"';

/**
 * Waits until the window manager obeys a request, since it announces itself before it is ready. The request is for one
 * desktop, as the wheel would switch between several. A window that opened before the manager is then given the focus.
 */
export const SET_UP_WINDOWS = `
try=0
until xdotool get_desktop >/dev/null 2>&1; do [ $((try += 1)) -gt 200 ] && exit; sleep 0.03; done
for try in $(seq 40); do
  xdotool set_num_desktops 1 sleep 0.03
  [ "$(xdotool get_num_desktops)" = 1 ] && break
done
xdotool getactivewindow || for window in $(xdotool search --onlyvisible --class .); do xdotool windowactivate "$window"; done
exit 0
`;

/**
 * Takes xdotool's words. It lets go of any modifier first, and afterwards waits for two frames alike, giving up on a
 * screen that never rests.
 */
export const XDOTOOL_AND_SETTLE = `
export LC_ALL=C.UTF-8
xdotool keyup --delay 0 Shift_L Shift_R Control_L Control_R Alt_L Alt_R Super_L Super_R ISO_Level3_Shift </dev/null &&
  xdotool "$@" || exit
before=
for try in 1 2 3 4 5 6 7 8; do
  sleep 0.12
  now=$(xwd -root -silent | cksum)
  [ "$now" = "$before" ] && break
  before=$now
done
exit 0
`;
