const POLL_MS = 1000;
const MAX_RUNS = 200;
const STATUSES = {
  running: 'Running',
  queued: 'Queued',
  waiting: 'Waiting for you',
  answered: 'Answered',
  interrupted: 'Interrupted',
  budget_exhausted: 'Reached a limit',
  no_decision: 'No decision',
  failed: 'Failed',
  cancelled: 'Cancelled',
};

const $ = (id) => document.getElementById(id);
const fragment = () => new URLSearchParams(location.hash.slice(1));
const chosen = () => fragment().get('run');
const pathOf = (id) => `runs/${encodeURIComponent(id)}`;

/** Marks of direction are spelt out, as in the report, so that a choice cannot read as other than it is. */
const plain = (text) =>
  text.replace(/\p{Bidi_Control}/gu, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`);

const report = $('report').attachShadow({ mode: 'open' });
const reportStyle = new CSSStyleSheet();
report.adoptedStyleSheets = [reportStyle];

/** Half-written answers, by run. */
const drafts = new Map();
/** The run on show, and how far it had come. */
let shown = {};

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Changes only what differs, so that the reader keeps their place, focus, selection and open sections. */
function morph(parent, wanted) {
  const kindOf = (node) => `${node.nodeName}#${node.id ?? ''}`;
  const spare = Map.groupBy([...parent.childNodes].reverse(), kindOf);
  const nodes = wanted.map((node) => update(spare.get(kindOf(node))?.pop(), node));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(node, wanted) {
  if (!node) return wanted;
  if (node.isEqualNode(wanted)) return node;
  if (!(node instanceof Element)) return Object.assign(node, { nodeValue: wanted.nodeValue });
  for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === 'open' || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  morph(node, [...wanted.childNodes]);
  return node;
}

/** The address is relative, so the page works under a proxy's prefix. */
async function request(path, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.token}` };
  const response = await fetch(`v1/${path}`, {
    headers,
    ...(body && { method: 'POST', body: JSON.stringify(body) }),
  }).catch(() => {
    throw new Error('The server cannot be reached.');
  });
  if (response.ok) return response;
  if (response.status === 401) lock('That token is not this server’s. It may have been restarted.');
  const { reason = `The server answered ${response.status}.` } = await response.json().catch(() => ({}));
  throw new Error(reason);
}

const json = async (path, body) => (await request(path, body)).json();

function lock(problem) {
  sessionStorage.removeItem('token');
  $('unlock').querySelector('.problem').textContent = problem;
}

function showList(runs) {
  const { true: waiting = [], false: others = [] } = Object.groupBy(runs, ({ status }) => status === 'waiting');
  const item = ({ id, goal, status, startedAt }) => {
    const when = new Date(startedAt).toLocaleString([], {
      month: 'short',
      day: 'numeric',
      hour: 'numeric',
      minute: '2-digit',
    });
    const link = element(
      'a',
      { href: `#${new URLSearchParams({ run: id })}`, 'aria-current': id === chosen() },
      element('span', { class: 'goal' }, plain(goal)),
      element('span', { class: 'badge', 'data-status': status }, STATUSES[status] ?? status),
      element('time', { datetime: startedAt }, when),
    );
    return element('li', { id: `run-${id}` }, link);
  };
  morph($('runs'), [...waiting, ...others].map(item));
  $('none').hidden = runs.length > 0;
  document.title = waiting.length > 0 ? `(${waiting.length}) Heddle` : 'Heddle';
}

/** The report keeps its own stylesheet, inside a shadow root. The policy would refuse it as a style element. */
function showReport(html) {
  const [, style, body] = /<style>(.*?)<\/style>.*?<body>(.*)<\/body>/s.exec(html);
  if (reportStyle.cssRules.length === 0)
    reportStyle.replaceSync(`${style.replaceAll(':root', ':host')} :host(.told) .state { display: none; }`);
  morph(report, [...new DOMParser().parseFromString(body, 'text/html').body.childNodes]);
}

function showControls({ status, question, seq }) {
  shown.seq = seq;
  $('status').dataset.status = status;
  morph($('status'), [new Text(STATUSES[status] ?? status)]);
  $('cancel').hidden = !['running', 'queued', 'waiting'].includes(status);
  const asks = Boolean(question) && status !== 'running';
  $('resume').hidden = asks || !['interrupted', 'cancelled', 'failed', 'no_decision'].includes(status);
  $('asking').hidden = !asks;
  // The report's own note would only say the same again.
  $('report').classList.toggle('told', ['running', 'queued', 'waiting'].includes(status));
  if (!asks) return;
  $('question').textContent = plain(question.text);
  $('choose').hidden = question.choices.length === 0;
  morph(
    $('choices'),
    question.choices.map((choice) => element('button', { type: 'submit', value: choice }, plain(choice))),
  );
}

async function showRun(id, runs) {
  const listed = runs.find((run) => run.id === id) ?? (await json(pathOf(id)));
  const stage = `${listed.seq} ${listed.status}`;
  if (shown.stage === stage) return;
  const [run, html] = await Promise.all([
    listed.status === 'running' ? listed : json(pathOf(id)),
    request(`${pathOf(id)}/report`).then((response) => response.text()),
  ]);
  if (shown.id !== id) return;
  showControls(run);
  showReport(html);
  shown.stage = stage;
}

async function load() {
  let problem = '';
  try {
    if (sessionStorage.token) {
      const { runs } = await json(`runs?limit=${MAX_RUNS}`);
      showList(runs);
      $('app').hidden = false;
      if (shown.id) await showRun(shown.id, runs);
    }
  } catch (error) {
    if (sessionStorage.token) problem = error.message;
  }
  $('unlock').hidden = Boolean(sessionStorage.token);
  if (!sessionStorage.token) $('app').hidden = true;
  $('offline').hidden = !problem;
  morph($('offline'), [new Text(problem)]);
}

/** One at a time, so that an older state never replaces a newer one. */
let loading = Promise.resolve();
const refresh = () => (loading = loading.then(load));

function navigate() {
  const token = fragment().get('token');
  if (token) {
    sessionStorage.token = token;
    history.replaceState(null, '', location.pathname);
  }
  const id = chosen();
  if (id !== shown.id) {
    shown = { id };
    report.replaceChildren();
    showControls({ status: '' });
    for (const problem of $('run').querySelectorAll('.problem')) problem.textContent = '';
    $('answer').value = drafts.get(id) ?? '';
    $('run').hidden = !id;
    $('unchosen').hidden = Boolean(id);
    $('run').focus();
    scrollTo(0, 0);
  }
  refresh();
}

/** A failure is shown in its form, and what was typed stays. */
function onSubmit(id, act) {
  const form = $(id);
  const problem = form.querySelector('.problem');
  form.addEventListener('submit', async (event) => {
    event.preventDefault();
    if (form.ariaBusy === 'true') return;
    form.ariaBusy = 'true';
    problem.textContent = '';
    try {
      await act(event.submitter?.value);
    } catch (error) {
      problem.textContent = error.message;
    }
    await refresh();
    form.ariaBusy = 'false';
  });
  form.addEventListener('keydown', ({ key, ctrlKey, metaKey, target }) => {
    if (key === 'Enter' && (ctrlKey || metaKey) && target instanceof HTMLTextAreaElement) form.requestSubmit();
  });
}

async function answer(text) {
  const { id, seq } = shown;
  await request(`${pathOf(id)}/resume`, { answer: text, seq });
  drafts.delete(id);
  if (shown.id !== id) return;
  $('answer').value = '';
  $('run').focus({ preventScroll: true });
}

onSubmit('unlock', () => {
  const token = $('token').value.trim();
  if (!/^[!-~]+$/.test(token)) throw new Error('A token has only ASCII characters, and no spaces.');
  sessionStorage.token = token;
  $('token').value = '';
});
onSubmit('start', async () => {
  const { runId } = await json('runs', { goal: $('goal').value });
  $('goal').value = '';
  location.hash = new URLSearchParams({ run: runId });
});
onSubmit('controls', (action) => request(`${pathOf(shown.id)}/${action}`, {}));
onSubmit('choose', answer);
onSubmit('reply', () => answer($('answer').value));
$('answer').addEventListener('input', () => drafts.set(shown.id, $('answer').value));

// A browser does not look inside a shadow root for a link's target.
report.addEventListener('click', (event) => {
  const link = event.target.closest('a');
  if (!link) return;
  event.preventDefault();
  const target = report.getElementById(link.getAttribute('href').slice(1));
  if (!target) return;
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
});

addEventListener('hashchange', navigate);
document.addEventListener('visibilitychange', refresh);
navigate();
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, document.hidden ? 10 * POLL_MS : POLL_MS));
  await refresh();
}
