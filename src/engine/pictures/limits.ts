import { sum } from '../../lib/statistics.ts';
import type { ShownPicture } from '../../protocol/index.ts';

/** Anthropic refuses a longer side once a request has over 20 pictures, and OpenAI scales past 2,048. */
export const MAX_SIDE = 2000;
/** In base64, and with its text, a request stays under the 20 MB that Google takes. */
const MAX_REQUEST_BYTES = 12e6;
/** Azure's limit, which is the lowest of the large providers'. */
const MAX_PER_REQUEST = 50;
export const MAX_PER_MESSAGE = 10;
/** So that one message's pictures always fit in a request. */
export const MAX_SENT_BYTES = MAX_REQUEST_BYTES / MAX_PER_MESSAGE;

/** How much of what one request may hold these take. Over 1 is too much. */
export const loadOf = (pictures: readonly ShownPicture[]): number =>
  Math.max(pictures.length / MAX_PER_REQUEST, sum(pictures, ({ shown }) => shown.bytes) / MAX_REQUEST_BYTES);

/** Anthropic's rule, which gives more than the others' do. */
export const tokensOfPicture = ({ shown: { size } }: ShownPicture): number => 100 + (size.width * size.height) / 750;
