import { Duplex } from 'node:stream';
import { HeddleError } from '../../../kernel/index.ts';
import type { Runner } from '../../runner.ts';
import { unusable } from './find.ts';

const PYTHON = `
import os, socket, sys, threading
peer = socket.create_connection((sys.argv[1], int(sys.argv[2])))
def send():
    for data in iter(lambda: os.read(0, 65536), b''): peer.sendall(data)
    peer.shutdown(socket.SHUT_WR)
threading.Thread(target=send, daemon=True).start()
for data in iter(lambda: peer.recv(65536), b''):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
`;

const NODE = `
const peer = require('net').connect(Number(process.argv[2]), process.argv[1]);
process.stdin.pipe(peer).pipe(process.stdout);
peer.on('close', () => process.stdin.destroy());
`;

const BASH = 'exec 3<>"/dev/tcp/$1/$2" || exit; cat <&0 >&3 & cat <&3; kill $! 2>/dev/null';

const NOT_LISTENING = 90;
const NO_RELAY = 91;

/**
 * Not every relay says when it has connected, so the kernel's table says whether anything listens, and one byte of
 * output then says that the rest is the connection's. The relays that pass on a half-close best come first.
 */
const RELAY = `
port=$1 hex=$(printf %04X "$1") host=
for table in /proc/net/tcp /proc/net/tcp6; do
  [ -r "$table" ] || continue
  while read -r _ address _ state _; do
    case $state/$address in
      0A/00000000:$hex|0A/0100007F:$hex) host=127.0.0.1;;
      0A/00000000000000000000000000000000:$hex|0A/0000000000000000FFFF00000100007F:$hex) host=127.0.0.1;;
      0A/00000000000000000000000001000000:$hex) host=\${host:-::1};;
    esac
  done <"$table"
done
[ -n "$host" ] || exit ${NOT_LISTENING}
relay() { command -v "$1" >/dev/null && printf + && exec "$@"; }
relay python3 -I -c "$2" "$host" "$port"
relay node -e "$3" "$host" "$port"
case $host in ::1) target="TCP6:[::1]";; *) target=TCP4:$host; esac
relay socat -t 2 - "$target:$port"
relay bash -c "$4" bash "$host" "$port"
relay nc "$host" "$port"
exit ${NO_RELAY}
`;

function refusal(code: number, port: number, name: string, errorText: string): HeddleError {
  if (code === NOT_LISTENING) {
    const message = `Nothing listens on port ${port} of the loopback in the container "${name}". Start the server first.`;
    return new HeddleError('ECONNREFUSED', message);
  }
  const cause =
    code === NO_RELAY ? 'it has none of python3, node, socat, bash and nc. Install one there.' : errorText.trim();
  return unusable(`Port ${port} in the container "${name}" cannot be reached: ${cause}`);
}

/** Connects through a program in the container, since its loopback cannot be reached from the host. */
export async function connectThrough(spawn: Runner['spawn'], name: string, port: number): Promise<Duplex> {
  if (!Number.isInteger(port) || port < 1 || port > 65_535) {
    throw new HeddleError('invalid_input', `${port} is not a port. Give a whole number from 1 to 65535.`);
  }
  let connected = false;
  let errorText = '';
  const ready = Promise.withResolvers<void>();
  const socket: Duplex = new Duplex({
    allowHalfOpen: false,
    read() {},
    write: (data: Buffer, _encoding, done) => done(void relay.write(data)),
    final: (done) => done(void relay.endInput()),
    destroy: (error, done) => void relay.kill().finally(() => done(error)),
  });
  const relay = await spawn({
    argv: ['/bin/sh', '-c', RELAY, 'heddle-relay', String(port), PYTHON, NODE, BASH],
    onOutput(data, stream) {
      if (stream === 'stderr') {
        errorText += data;
        return;
      }
      socket.push(connected ? data : data.subarray(1));
      connected = true;
      ready.resolve();
    },
  });
  const code = await Promise.race([ready.promise, relay.exited]);
  if (!connected) throw refusal(Number(code), port, name, errorText);
  void relay.exited.then(() => socket.push(null));
  return socket;
}
