// Calibrates the comparison of a page with a picture: node bench/looks.js [CHROMIUM]
// Each page is drawn as a mock-up, and then again in ways that are faithful to it and ways that are not.
import { chromium } from 'playwright-core';
import sharp from 'sharp';
import { measure, sample } from '../src/features/verify/looks/difference.ts';
import { explain } from '../src/features/verify/looks/explain.ts';

const WORDS = 'Plan the week, share it with your team, and see at a glance what has moved since you last looked.';
const BASE = `*{box-sizing:border-box}body{margin:0;font:16px/24px sans-serif;color:#1f2937;background:#f8fafc}
  .card{background:#fff;border:1px solid #cbd5e1;border-radius:12px;padding:24px}h1{font-size:36px;line-height:44px}
  .go{display:inline-block;width:120px;text-align:center;padding:8px;border-radius:8px;background:#2563eb;color:#fff}
  header{background:#0f172a;color:#fff;padding:20px 32px}main{max-width:1100px;margin:auto;padding:24px}`;
const cards = ['Plan', 'Share', 'Review'].map((name) => `<div class=card><h2>${name}</h2>${WORDS}</div>`).join('');
const PAGES = {
  'sign-in': `<div class=card style="width:340px;margin:200px auto"><h1>Sign in</h1><p>Use your work address.</p><span class=go>Next</span></div>`,
  landing: `<header>Weekly</header><main><h1>Your week, in order</h1><p><span class=go>Start</span></p>
    <div style="display:grid;gap:24px;grid-template-columns:repeat(auto-fit,minmax(260px,1fr))">${cards}</div></main>`,
  article: `<style>body{background:#111827;color:#e5e7eb;font-family:serif}</style><main><h1>On planning</h1><span class=go>Follow</span>${`<p>${WORDS} ${WORDS} ${WORDS}</p>`.repeat(9)}</main>`,
};
const FAITHFUL = {
  'drawn at 2x': { density: 2 },
  'as a JPEG': { jpeg: 70 },
  'text on a layer of its own': { css: 'body{will-change:transform;transform:translate(.4px,.4px)}' },
  'bolder strokes': { css: 'body{-webkit-text-stroke:.25px}' },
  'off by 2 px': { css: 'body{position:relative;left:2px;top:2px}' },
  'unhinted text': { css: 'body{text-rendering:geometricPrecision}' },
};
const WRONG = {
  '15% too small': { css: 'body{zoom:.85}' },
  '5% too small': { css: 'body{zoom:.95}' },
  'a button missing': { css: '.go{visibility:hidden}' },
  'a heading missing': { css: 'h1{visibility:hidden}' },
  'a button of another blue': { css: '.go{background:#3b82f6}' },
  'a heading in red': { css: 'h1{color:#b91c1c}' },
  'a greyer background': { css: 'body{box-shadow:0 0 0 9999px #8882,inset 0 0 0 9999px #8882}' },
  'a heading 12 px low': { css: 'h1{position:relative;top:12px}' },
};

const browser = await chromium.launch({ executablePath: process.argv[2] ?? '/usr/bin/chromium' });
async function draw(html, viewport, { css = '', density = 1, jpeg }) {
  const page = await browser.newPage({ viewport, deviceScaleFactor: density });
  await page.setContent(`<!doctype html><style>${BASE}</style>${html}<style>${css}</style>`);
  const file = await page.screenshot(jpeg ? { type: 'jpeg', quality: jpeg } : {});
  await page.close();
  const pixels = { ...viewport, data: await sharp(file).resize(viewport).ensureAlpha().raw().toBuffer() };
  return { pixels, sampled: await sample(pixels) };
}

const results = {};
for (const [name, html] of Object.entries(PAGES)) {
  for (const [width, height] of [
    [1440, 900],
    [390, 844],
  ]) {
    const wanted = await draw(html, { width, height }, {});
    for (const [way, options] of Object.entries({ ...FAITHFUL, ...WRONG })) {
      const seen = await draw(html, { width, height }, options);
      const found = measure(wanted.sampled, seen.sampled);
      results[way] = [...(results[way] ?? []), `${found.percent}% ${found.patches[0]?.area ?? 0}`];
      if (process.env.EXPLAIN && way in WRONG) console.log(name, width, way, explain(wanted, seen, found)[0]);
    }
  }
}
await browser.close();
console.log('The share of the content that differs, and the largest patch in square pixels, for each page and size:');
console.table(results);
