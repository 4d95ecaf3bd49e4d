import { parseJson } from '../../../../lib/json.ts';
import type { TestResult } from '../suite-run.ts';
import { type Format, relativeTo } from './report.ts';

const STATUSES = ['passed', 'failed', 'skipped'] as const;

/** The lines of JSON that the hooks write as tests end, so that a run that is cut short still has results. */
export const events =
  (separator: string): Format =>
  (text, { root }) => {
    const tests: TestResult[] = [];
    const broken: { group: string; message: string }[] = [];
    const unfinished = new Set<string>();
    for (const line of text.split('\n')) {
      const event: Record<string, unknown> = Object(parseJson(line));
      const message = typeof event.message === 'string' ? event.message : '';
      const status = STATUSES.find((each) => each === event.status);
      if (typeof event.open === 'string') unfinished.add(relativeTo(root, event.open));
      else if (typeof event.close === 'string') unfinished.delete(relativeTo(root, event.close));
      else if (typeof event.broken === 'string') broken.push({ group: relativeTo(root, event.broken), message });
      else if (status && typeof event.group === 'string' && Array.isArray(event.names)) {
        const group = relativeTo(root, event.group);
        const id = [group, ...event.names.filter((name) => typeof name === 'string')].join(separator);
        // A test can fail after it has passed, as by calling `done` twice.
        const earlier = event.again ? tests.findLastIndex((test) => test.id === id) : -1;
        const file = group && !group.startsWith('/') ? { file: group } : {};
        tests[earlier < 0 ? tests.length : earlier] = { id, status, group, ...file, message };
      }
    }
    return { tests, broken, unfinished: [...unfinished], hasEnded: !unfinished.has('') };
  };
