import { definePack, provide, Veto } from '../../kernel/index.ts';
import { hasMarker } from '../../lib/secrets/marker.ts';
import { Secrets } from './contract.ts';
import { Finders, openSecrets } from './secrets.ts';
import { secretSettings } from './settings.ts';

/** The file tools put the real value back, and the others only pass words on. */
const TAKE_MARKERS = ['edit_file', 'write_file', 'delegate', 'commit'];

const refuseMarkers: Veto = ({ command, input, permissions }, { caller }) => {
  const acts = caller === 'model' && permissions.some((permission) => permission !== 'read');
  if (!acts || TAKE_MARKERS.includes(command) || !hasMarker(JSON.stringify(input))) return undefined;
  return 'it holds the marker of a hidden secret, which would be used in place of the real value. Nothing was run. To change a file that holds secrets, use edit_file, which keeps them, or append to it. To use a secret, have the command read it from its file, as in: set -a; . ./.env';
};

export const secretsPack = definePack({
  name: 'secrets',
  settings: [secretSettings],
  provides: [
    provide(Secrets, openSecrets, { lifetime: 'run' }),
    provide(Finders, () => new Map()),
    provide(Veto, () => refuseMarkers, { name: 'secrets' }),
  ],
});
