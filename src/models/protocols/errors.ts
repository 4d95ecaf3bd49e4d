import { isTable, systemCode } from '../../kernel/index.ts';
import { clip, oneLine } from '../../lib/clip.ts';
import { parseJson } from '../../lib/json.ts';
import { ModelError, type ModelFault } from '../provider.ts';
import type { Endpoint } from '../providers/endpoint.ts';
import { retryAfterMs } from './reset-time.ts';

/** A transient fault of a provider that has more work than it can take. */
export class Overloaded extends ModelError {}

const UNREACHABLE: Readonly<Record<string, string>> = {
  ECONNREFUSED: 'the connection was refused',
  ENOTFOUND: 'the host name is unknown',
  EAI_AGAIN: 'the host name could not be looked up',
  ETIMEDOUT: 'the connection timed out',
  EHOSTUNREACH: 'there is no route to the host',
  ENETUNREACH: 'the network is down',
  EPROTO: 'it does not speak HTTPS',
};

// Vendors agree on few status codes, so these faults are known by their words.
const BY_WORDS: readonly (readonly [ModelFault, RegExp])[] = [
  // It comes first, because such an error may quote the words that it objects to.
  [
    'filtered',
    /\b(content_filter|content_policy_violation|cyber_policy)\b|(input|prompt) was flagged|content (filtering|management) policy/i,
  ],
  [
    'out_of_credit',
    /insufficient_quota|credit[ _]balance|insufficient (credits|balance)|billing_error|spend_limit|API usage limits/i,
  ],
  [
    'context_overflow',
    /context[ _](length|window|size|limit)|(prompt|input) (is )?too long|input token count.*exceeds|request[ _]too[ _]large|input.* too large to process|max(imum)? (allowed )?(input|prompt) length|prompt exceeds max|model token limit|reduce the length of the messages|tokens in request more than/i,
  ],
  [
    'tools_unsupported',
    /(does not|doesn't) support (tool|function)|support tool use|(tools?|function[ _]call\w*|tool (use|call\w*))\W+(is |are )?(not |un)(supported|enabled)|unsupported param\w*\W+tools|enable-auto-tool-choice|requires --jinja/i,
  ],
  // A complaint about one picture does not mean that the model takes none.
  [
    'request_rejected',
    /unsupported image(?! input)(?!_)|image_parse_error|invalid_image|image (format|type)\W+(is )?(not |un)supported/i,
  ],
  [
    'pictures_unsupported',
    /(not support|n't support|unsupported|no endpoints found that support)\W+(\w+\W+){0,2}(image|vision|multi-?modal)|(image|vision|multi-?modal)\w*( input| content)?\W+(is |are )?(not |un|only )supported|not a multi-?modal|required for image input|unknown variant .image_url/i,
  ],
  ['unauthorized', /API key not valid|API_KEY_INVALID/i],
];

/** The search takes time by the square of the length, and an error may quote the whole request. */
const MAX_SEARCHED_LENGTH = 8000;

function faultOf(status: number | undefined, words: string, waitMs: number | undefined): ModelFault {
  // OpenRouter sends this while other requests hold the account's credit.
  if (status === 402 && waitMs !== undefined) return 'rate_limited';
  const byWords = BY_WORDS.find(([, pattern]) => pattern.test(words))?.[0];
  if (status === 429) {
    // No wait helps a request that is over a whole minute's allowance of tokens.
    if (/request too large for/i.test(words)) return 'context_overflow';
    return byWords === 'out_of_credit' ? byWords : 'rate_limited';
  }
  if (byWords) return byWords;
  if (status === 401 || status === 403) return 'unauthorized';
  if (status === 402) return 'out_of_credit';
  if (status === 404) return 'model_not_found';
  if (status === 413) return 'context_overflow';
  // An error inside a stream has no status of its own.
  const isTransient = status === undefined || status < 300 || status >= 500 || status === 408 || status === 409;
  return isTransient ? 'unavailable' : 'request_rejected';
}

function adviceFor(fault: ModelFault, { keySetting, urlSetting, chosenBy }: Endpoint): string {
  switch (fault) {
    case 'unauthorized':
      return `Check ${keySetting}.`;
    case 'model_not_found':
      return `Check the model's name, and the address in ${urlSetting}.`;
    case 'out_of_credit':
      return `Add credit, or choose another model with ${chosenBy}.`;
    case 'context_overflow':
      return 'Choose a model with a larger context window, or split the goal.';
    case 'filtered':
      return `Reword the goal, or choose another model with ${chosenBy}.`;
    case 'pictures_unsupported':
      return 'Set HEDDLE_MODEL_VISION to a model that takes pictures.';
    case 'unavailable':
    case 'rate_limited':
      return `Try again later, or choose another model with ${chosenBy}.`;
    default:
      return '';
  }
}

const errorIn = (reply: unknown): unknown => (isTable(reply) ? (reply.error ?? reply) : reply);

/** OpenRouter says only "Provider returned error", and keeps the provider's own reply aside, as text or as JSON. */
function upstreamOf(error: unknown): { said: string; whole: string } | undefined {
  const { raw, provider_name: name } = isTable(error) && isTable(error.metadata) ? error.metadata : {};
  if (!raw) return undefined;
  const whole = typeof raw === 'string' ? raw : JSON.stringify(raw);
  const inner = errorIn(parseJson(whole));
  const message = isTable(inner) ? inner.message : inner;
  return {
    whole,
    said: `${typeof name === 'string' ? `${name}: ` : ''}${typeof message === 'string' ? message : whole}`,
  };
}

/** Sorts whatever a provider's package threw into a fault, with its cause and the way forward. */
export function explainFault(error: unknown, endpoint: Endpoint): ModelError {
  if (error instanceof ModelError) return error;
  const modelId = endpoint.id;
  const fields = (typeof error === 'object' && error !== null ? error : { message: error }) as Record<string, unknown>;
  if (fields.name === 'AI_UnsupportedFunctionalityError')
    return new ModelError('request_rejected', `${modelId} cannot be sent this request: ${fields.message}`);
  const code = systemCode(error) ?? '';
  if (code.startsWith('PROXY_')) {
    const cause = `the proxy answered HTTP ${code.slice('PROXY_'.length)}. Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY`;
    return new ModelError('unreachable', `Cannot reach ${endpoint.baseUrl} for ${modelId}: ${cause}.`);
  }
  const unreachable = UNREACHABLE[code] ?? (/CERT|_SSL_|SELF_SIGNED|_SIGNATURE/.test(code) && `TLS failed (${code})`);
  if (unreachable && fields.statusCode === undefined) {
    const advice = `Check that the server is up, and the address in ${endpoint.urlSetting}.`;
    return new ModelError('unreachable', `Cannot reach ${endpoint.baseUrl} for ${modelId}: ${unreachable}. ${advice}`);
  }

  const status = [fields.statusCode, fields.code].find((value): value is number => typeof value === 'number');
  const body = typeof fields.responseBody === 'string' ? fields.responseBody : '';
  const message = typeof fields.message === 'string' ? fields.message : JSON.stringify(error);
  const waitMs = retryAfterMs(status, fields.responseHeaders, body.slice(0, MAX_SEARCHED_LENGTH));
  const upstream = upstreamOf(body ? errorIn(parseJson(body)) : error);
  const words = clip(`${message} ${upstream?.whole ?? ''} ${body} ${fields.code} ${fields.type}`, MAX_SEARCHED_LENGTH);
  const fault = faultOf(status, words, waitMs);
  // With a body that it cannot parse, the package gives only the status text.
  const unparsed = body && fields.data === undefined && !body.trimStart().startsWith('<');
  const own = code === 'ECONNRESET' ? 'the connection was cut' : unparsed ? body : message;
  const detail = upstream ? `${message} (${upstream.said})` : own;
  const said = oneLine(endpoint.secrets.hide(detail), 400).replace(/\.$/, '');
  const text = `${modelId} failed${status && status >= 300 ? ` with HTTP ${status}` : ''}: ${said}. ${adviceFor(fault, endpoint)}`;
  const isOverloaded = status === 529 || /overloaded|high demand|over capacity/i.test(words);
  return new (isOverloaded ? Overloaded : ModelError)(fault, text.trim(), waitMs);
}
