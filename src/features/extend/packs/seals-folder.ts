import { join } from 'node:path';

export const sealsFolder = (home: string): string => join(home, 'trust', 'packs');
