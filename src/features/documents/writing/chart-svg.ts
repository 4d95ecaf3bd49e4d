// Draws a chart for a Markdown report. SVG needs no fonts on this machine, and every Markdown viewer shows it.
import { escapeUTF8 } from 'entities/escape';
import { oneLine } from '../../../lib/clip.ts';
import { sum } from '../../../lib/statistics.ts';
import { CHART_COLORS, type Chart, isSideways, plainTitle, showsValues } from './chart.ts';

/** Tells a picture that may be drawn again from one that somebody else made. */
export const CHART_SIGNATURE = '<!-- Drawn by Heddle from the table in the report. -->';

const WIDTH = 720;
const TOP = 56;
const CHARACTER_WIDTH = 7;

const colorOf = (i: number) => `#${CHART_COLORS[i % CHART_COLORS.length]}`;
const at = (value: number) => value.toFixed(1);
const text = (x: number, y: number, words: string, anchor = 'middle') =>
  `<text x="${at(x)}" y="${at(y)}" text-anchor="${anchor}">${escapeUTF8(words)}</text>`;
const box = (x: number, y: number, width: number, height: number, fill: string) =>
  `<rect x="${at(x)}" y="${at(y)}" width="${at(width)}" height="${at(height)}" fill="${fill}"/>`;
const shown = ({ prefix, suffix }: Chart, value: number, decimals = 0) =>
  `${value < 0 ? '−' : ''}${prefix}${Math.abs(value).toLocaleString('en', { minimumFractionDigits: decimals, maximumFractionDigits: 10 })}${suffix}`;

/** Round numbers that take in zero and every value. */
function ticksFor(values: readonly number[]): number[] {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = (high - low || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((times) => times * power >= rough) ?? 10);
  const [first, last] = [Math.floor((low * 1.05) / step), Math.ceil((high * 1.05) / step)];
  return Array.from({ length: Math.max(1, last - first) + 1 }, (_, i) => (first + i) * step);
}

function pie(chart: Chart, height: number): string[] {
  const values = chart.series[0]?.values.map((value) => value ?? 0) ?? [];
  const [x, y, radius] = [200, (height + TOP) / 2 - 10, 140];
  const rim = (share: number) =>
    `${at(x + radius * Math.sin(2 * Math.PI * share))} ${at(y - radius * Math.cos(2 * Math.PI * share))}`;
  const upTo = (count: number) => Math.min(0.9999, sum(values.slice(0, count), Number) / (sum(values, Number) || 1));
  return values.flatMap((value, i) => {
    const [from, to] = [upTo(i), upTo(i + 1)];
    const row = y + (i - values.length / 2) * 24;
    return [
      `<path d="M${x} ${y}L${rim(from)}A${radius} ${radius} 0 ${to - from > 0.5 ? 1 : 0} 1 ${rim(to)}Z" fill="${colorOf(i)}" stroke="#fff"/>`,
      box(390, row, 12, 12, colorOf(i)),
      text(410, row + 11, `${oneLine(chart.labels[i] ?? '', 32)}: ${shown(chart, value, chart.decimals)}`, 'start'),
    ];
  });
}

function plot(chart: Chart, height: number): string[] {
  const { labels, series, kind } = chart;
  const sideways = isSideways(chart);
  const ticks = ticksFor(series.flatMap(({ values }) => values.filter((value) => value !== null)));
  const [low = 0, high = 1] = [ticks[0], ticks.at(-1)];
  const beside = sideways ? labels.map((label) => oneLine(label, 36)) : ticks.map((tick) => shown(chart, tick));
  const left = 24 + CHARACTER_WIDTH * Math.max(...beside.map(({ length }) => length));
  const [right, bottom] = [WIDTH - 36, height - 60];
  const band = (sideways ? bottom - TOP : right - left) / labels.length;
  /** `place` counts labels, so that the middle of the first is 0.5. */
  const point = (place: number, value: number): [number, number] => {
    const share = (value - low) / (high - low);
    return sideways
      ? [left + share * (right - left), TOP + place * band]
      : [left + place * band, bottom - share * (bottom - TOP)];
  };

  const grid = ticks.flatMap((tick) => {
    const [[x, y], [toX, toY]] = [point(0, tick), point(labels.length, tick)];
    return [
      `<path d="M${at(x)} ${at(y)}L${at(toX)} ${at(toY)}" stroke="${tick === 0 ? '#888' : '#e3e3e3'}"/>`,
      sideways ? text(x, bottom + 18, shown(chart, tick)) : text(left - 8, y + 4, shown(chart, tick), 'end'),
    ];
  });
  const every = Math.ceil((CHARACTER_WIDTH * Math.max(1, ...labels.map(({ length }) => length))) / band);
  const names = labels.flatMap((label, i) => {
    const [x, y] = point(i + 0.5, low);
    if (sideways) return text(left - 8, y + 4, beside[i] ?? '', 'end');
    return i % every === 0 ? text(x, bottom + 18, label) : [];
  });
  const marks = series.flatMap(({ values }, n) =>
    values.flatMap((value, i) => {
      if (value === null) return [];
      const thickness = 0.7 / series.length;
      const start = i + 0.15 + n * thickness;
      const [x, y] = point(kind === 'line' ? i + 0.5 : start + thickness / 2, value);
      const words = showsValues(chart) ? shown(chart, value, chart.decimals) : '';
      const label = sideways
        ? text(x + (value < 0 ? -5 : 5), y + 4, words, value < 0 ? 'end' : 'start')
        : text(x, y + (value < 0 ? 16 : -8), words);
      if (kind === 'line') {
        const before = values[i - 1];
        const from = typeof before === 'number' ? point(i - 0.5, before) : [x, y];
        const line = `<path d="M${from.map(at).join(' ')}L${at(x)} ${at(y)}" stroke="${colorOf(n)}" stroke-width="2.5"/>`;
        return [line, `<circle cx="${at(x)}" cy="${at(y)}" r="3.5" fill="${colorOf(n)}"/>`, label];
      }
      const [[x1, y1], [x2, y2]] = [point(start, 0), point(start + thickness, value)];
      return [box(Math.min(x1, x2), Math.min(y1, y2), Math.abs(x2 - x1), Math.abs(y2 - y1), colorOf(n)), label];
    }),
  );
  const legend = series.flatMap(({ name }, n) => {
    const x = 24 + sum(series.slice(0, n), (each) => 36 + CHARACTER_WIDTH * each.name.length);
    return [box(x, height - 24, 12, 12, colorOf(n)), text(x + 18, height - 13, name, 'start')];
  });
  return [...grid, ...names, ...marks, ...legend];
}

export function chartSvg(chart: Chart): string {
  const rows = isSideways(chart) || chart.kind === 'pie' ? chart.labels.length : 0;
  const height = Math.max(380, 120 + rows * (12 + 14 * chart.series.length));
  const title = escapeUTF8(oneLine(plainTitle(chart), 80));
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#333">`,
    CHART_SIGNATURE,
    box(0, 0, WIDTH, height, '#fff'),
    `<text x="24" y="30" font-size="15" font-weight="bold">${title}</text>`,
    ...(chart.kind === 'pie' ? pie(chart, height) : plot(chart, height)),
    '</svg>\n',
  ].join('\n');
}
