// The scripted model's side of verification and lessons, which are on by default.

export const isPlanner = ({ system }) => system.startsWith('You prepare a request');
export const isJudge = ({ system }) => system.startsWith('You judge whether');
export const isDistiller = ({ system }) => system.startsWith('You write down');

export const CRITERIA = ['The work is done.', 'Nothing else is broken.'];
export const planned = (more) => JSON.stringify({ intent: 'change', criteria: CRITERIA, ...more });

/** The same finding for every criterion. */
export function finds(request, status, steps = [], reason = 'So the record shows.') {
  const count = request.said[0]
    .split('The criteria:')
    .at(-1)
    .match(/^\d+\. /gm).length;
  return JSON.stringify({ findings: Array(count).fill({ reason, status, steps }) });
}

export const approve = (request) => finds(request, 'met');

const isHeld = (result = '') => result.includes('Then make the same call again.');
const OBJECTION = /^Nothing shows that your change works/;

/**
 * Answers the requests that a script leaves alone: it writes criteria, approves the work, learns nothing, and as the
 * agent stands by its last reply when that is held or objected to. `scripted` names the roles that the script plays
 * itself: any of "planner", "judge" and "distiller". A script that plays the planner also meets the holds.
 */
export function unscripted(scripted) {
  const plays = (role) => scripted.includes(role);
  return (request, lastReply) => {
    if (isPlanner(request)) return plays('planner') ? undefined : planned({ corrects: false });
    if (isJudge(request)) return plays('judge') ? undefined : approve(request);
    if (isDistiller(request)) return plays('distiller') ? undefined : '{"lessons":[]}';
    if (plays('planner')) return undefined;

    const held = lastReply?.calls?.filter((_, at, { length }) => isHeld(request.results.at(at - length)));
    if (held?.length > 0) return { calls: held.map(({ name, args }) => ({ name, args })) };
    if (lastReply && !lastReply.calls?.length && OBJECTION.test(request.said.at(-1))) return { text: lastReply.text };

    // The script reads the conversation as it would be without all this. `body` and `raw` have it whole.
    request.results = request.results.filter((result) => !isHeld(result));
    request.said = request.said.filter((text) => !OBJECTION.test(text));
    return undefined;
  };
}
