import type { Cause } from '../../contracts/index.ts';
import { plural } from '../../text/format.ts';
import type { RunState } from './state.ts';

interface Gauge {
  readonly code: string;
  readonly unit: string;
  readonly used: number;
  readonly limit: number;
}

const WRAP_UP_SHARE = 0.8;

const callGauge = ({ usage, limits }: RunState): Gauge => ({
  code: 'max_calls',
  unit: 'model call',
  used: usage.modelCalls,
  limit: limits.maxCalls,
});

const gauges = (state: RunState): Gauge[] => [
  { code: 'max_steps', unit: 'step', used: state.steps, limit: state.limits.maxSteps },
  callGauge(state),
];

const isSpent = ({ used, limit }: Gauge) => used >= limit;
const hasOneLeft = ({ used, limit }: Gauge) => used + 1 >= limit;

/** The limit that has been reached, if any. */
export function limitReached(state: RunState): Cause | undefined {
  const gauge = gauges(state).find(isSpent);
  if (!gauge) return undefined;
  const { code, limit, unit } = gauge;
  const fault = state.fault ? ` The last request failed: ${state.fault}` : '';
  const message = `The run reached its limit of ${plural(limit, unit)}. Raise it with --${code.replace('_', '-')}.${fault}`;
  return { code, limit, message };
}

/** The last request within the limits is kept for an answer. */
export const isLastCall = (state: RunState): boolean => gauges(state).some(hasOneLeft);

export const shouldWrapUp = (state: RunState): boolean =>
  gauges(state).some(({ used, limit }) => used >= limit * WRAP_UP_SHARE);

/** Whether any model request, be it a retry or a tool's, may go out now. */
export function mayRequest(state: RunState): boolean {
  const gauge = callGauge(state);
  return state.told.last_call ? !isSpent(gauge) : !hasOneLeft(gauge);
}
