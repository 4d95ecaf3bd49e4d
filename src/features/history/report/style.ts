import { type Html, html } from './html.ts';

export const STYLE: Html = html`
:root {
  color-scheme: light dark;
  --page: #f7f6f3; --card: #fff; --well: #f3f2ee; --line: #dfddd6; --ink: #1e2024; --muted: #5d616a; --link: #2456b8;
  --good: #14692f; --good-wash: #e6f5e9; --bad: #b01f27; --bad-wash: #fdeceb; --warn: #7d5200; --warn-wash: #fcf3d9;
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #121417; --card: #1a1d22; --well: #23272e; --line: #32373f; --ink: #e5e7eb; --muted: #a0a7b2; --link: #8db6ff;
    --good: #72d690; --good-wash: #172c20; --bad: #ff9892; --bad-wash: #371e20; --warn: #ebc362; --warn-wash: #312915;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 58rem; margin: 0 auto; padding: 2rem 1.25rem 3rem; background: var(--page); color: var(--ink);
  font: 0.9375rem/1.55 Inter, system-ui, sans-serif; overflow-wrap: anywhere; -webkit-text-size-adjust: 100%;
}
h1, h2, h3, p, pre, ul, ol, dl, dd, blockquote { margin: 0; padding: 0; }
h2 { font-size: 1.125rem; letter-spacing: -0.01em; }
h3 { font-size: 0.875rem; }
a { color: var(--link); text-underline-offset: 0.2em; }
code, pre, .diff { font: 0.8125rem/1.55 var(--mono); tab-size: 4; }
pre { padding: 0.6rem 0.75rem; border-radius: 6px; background: var(--well); white-space: pre-wrap; max-height: 32rem; overflow: auto; }
blockquote { padding-left: 0.75rem; border-left: 3px solid var(--line); }
table { width: 100%; border-collapse: collapse; }
summary { cursor: pointer; }
:focus-visible { outline: 2px solid var(--link); outline-offset: -2px; }
section { margin-top: 2rem; scroll-margin-top: 1rem; }
section > * + * { margin-top: 0.6rem; }
section > h3 { margin-top: 1.1rem; color: var(--muted); }
dl { display: flex; flex-wrap: wrap; gap: 0.75rem 2.5rem; }
dt, .label { font-size: 0.75rem; color: var(--muted); }
nav { display: flex; flex-wrap: wrap; gap: 0.4rem 1.25rem; margin-top: 1rem; font-size: 0.875rem; }
footer { margin-top: 2.5rem; padding-top: 1rem; border-top: 1px solid var(--line); font-size: 0.8125rem; }

.good { --tone: var(--good); --wash: var(--good-wash); }
.bad { --tone: var(--bad); --wash: var(--bad-wash); }
.warn { --tone: var(--warn); --wash: var(--warn-wash); }
.plain { --tone: var(--muted); --wash: var(--well); }
.muted, .time, .gist, .masthead, .tally { color: var(--muted); }
.prose { white-space: pre-wrap; }
.lead, .lead code { font-weight: 600; }
.capital, .judged > .badge { text-transform: capitalize; }
.time, .tally { font-size: 0.8125rem; font-weight: 400; font-variant-numeric: tabular-nums; }
.card { background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
.said { padding: 0.85rem 1rem; font-size: 1rem; }
.badge { flex: none; padding: 0.1rem 0.55rem; border-radius: 0.8rem; background: var(--wash); color: var(--tone); font-size: 0.8125rem; font-weight: 600; max-width: 100%; }
.finding .badge { padding: 0; background: none; }
.cite { display: inline-block; margin-right: 0.4rem; font-size: 0.8125rem; }

.masthead { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 0.4rem; margin-bottom: 1rem; font-size: 0.875rem; }
.masthead strong { color: var(--ink); }
.masthead span { margin-left: auto; }
.verdict { padding: 1.5rem; background: var(--wash); border-color: color-mix(in srgb, var(--tone) 35%, transparent); font-size: 1.0625rem; }
.verdict h1 { display: flex; align-items: center; gap: 0.7rem; margin-bottom: 0.5rem; color: var(--tone); font-size: 2rem; line-height: 1.2; letter-spacing: -0.02em; }
.verdict .sign { display: grid; place-items: center; width: 2.25rem; height: 2.25rem; border: 2px solid; border-radius: 50%; font-size: 1.2rem; }
.verdict dl { margin-top: 1.1rem; padding-top: 1rem; border-top: 1px solid color-mix(in srgb, var(--tone) 25%, transparent); }
.verdict dd { font-weight: 600; }
.state { margin-top: 0.75rem; padding: 0.5rem 0.75rem; border-left: 3px solid var(--warn); background: var(--warn-wash); font-size: 0.9375rem; }

.rows, .timeline { list-style: none; }
.rows > li { padding: 0.7rem 1rem; }
.rows > li + li { border-top: 1px solid var(--line); }
.judged { display: grid; grid-template-columns: 7.5rem minmax(0, 1fr); gap: 0.4rem 0.5rem; align-items: baseline; }
.judged > .badge { justify-self: start; white-space: nowrap; }
.judged > div > * + *, .judged pre { margin-top: 0.25rem; }
.judged .judged { grid-template-columns: 6.5rem minmax(0, 1fr); margin-top: 0.5rem; }
.judged summary, details.muted summary { font-size: 0.8125rem; color: var(--muted); }
.line, .card > summary { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0.2rem 0.6rem; }
.tally { margin-left: auto; white-space: nowrap; }
.tally span { color: var(--tone); }
.scroll { overflow-x: auto; }
.ledger { font-size: 0.875rem; white-space: nowrap; font-variant-numeric: tabular-nums; }
.ledger th { font-size: 0.75rem; font-weight: 400; color: var(--muted); }
.ledger :is(th, td) { padding: 0.5rem 1rem; text-align: right; }
.ledger :is(th, td):nth-child(-n + 2) { text-align: left; }
.ledger td { border-top: 1px solid var(--line); }

.card > summary { position: relative; padding: 0.5rem 0.8rem 0.5rem 1.9rem; list-style: none; }
.card > summary::-webkit-details-marker { display: none; }
.card > summary::before { content: ""; position: absolute; left: 0.75rem; top: 0.95rem; width: 0.4rem; height: 0.4rem; border: solid var(--muted); border-width: 0 1.5px 1.5px 0; rotate: -45deg; }
.card[open] > summary::before { rotate: 45deg; }
.card > summary > :is(code, .gist) { flex: 1 1 10rem; }
.gist { font-size: 0.8125rem; }
.call > div { padding: 0 0.8rem 0.8rem; }
.call > div > * + * { margin-top: 0.35rem; }
.objection { border-color: color-mix(in srgb, var(--warn) 55%, transparent); }
.timeline > li { position: relative; margin-left: 0.3rem; padding: 0 0 1.1rem 1.25rem; border-left: 2px solid var(--line); scroll-margin-top: 1rem; }
.timeline > li:last-child { padding-bottom: 0; }
.timeline > li::before { content: ""; position: absolute; left: -6px; top: 0.35rem; width: 10px; height: 10px; border-radius: 50%; background: var(--muted); outline: 4px solid var(--page); }
.timeline > li > * + * { margin-top: 0.4rem; }
.timeline h3 .time { margin-left: 0.4rem; }
.timeline > li:target { border-color: var(--link); }
.timeline > li:target::before { background: var(--link); scale: 1.5; }
.timeline > li:target > h3 { color: var(--link); }

figure { margin-inline: 0; margin-bottom: 0; }
figure img { display: block; max-width: 100%; max-height: 32rem; border: 1px solid var(--line); border-radius: 6px; }
.compared { display: grid; grid-template-columns: repeat(auto-fit, minmax(14rem, 1fr)); gap: 0 0.75rem; }
figcaption { margin-top: 0.2rem; color: var(--muted); font-size: 0.8125rem; }

.file { overflow: hidden; }
.file > p { padding: 0.5rem 0.8rem; border-top: 1px solid var(--line); font-size: 0.8125rem; }
.diff { table-layout: fixed; }
.diff tbody { border-top: 1px solid var(--line); }
.diff tbody + tbody { border-top: 6px double var(--line); }
.diff td { padding: 0 0.5rem 0 0; vertical-align: top; white-space: pre-wrap; }
.diff td:nth-child(-n + 2) { width: 6.5ch; color: var(--muted); text-align: right; white-space: nowrap; user-select: none; }
.diff td:nth-child(3) { width: 3ch; padding: 0; text-align: center; font-weight: 700; user-select: none; }
.added { background: var(--good-wash); }
.added td:nth-child(3) { color: var(--good); }
.removed { background: var(--bad-wash); }
.removed td:nth-child(3) { color: var(--bad); }

@media (max-width: 36rem) {
  body { padding: 1rem 0.75rem 2rem; }
  dl { column-gap: 1.5rem; }
  .verdict { padding: 1.1rem; }
  .judged, .judged .judged { grid-template-columns: minmax(0, 1fr); }
  .diff { font-size: 0.75rem; }
  .diff td:nth-child(-n + 2) { width: 4.5ch; padding: 0; }
}
`;
