import { ChartRun } from 'docx/charts';
import { CHART_COLORS, type Chart, isSideways, plainTitle, showsValues } from '../chart.ts';
import { FONT_NAME, TEXT_PIXELS } from './styles.ts';
import { forXml } from './text.ts';

const FONT = { size: 9, color: '404040' };

/** A chart of Word's own, whose data a person can edit. Its title is left to the caption, which can have footnotes. */
export function chartRun(chart: Chart, number: number): ChartRun {
  const { kind, prefix, suffix, decimals } = chart;
  const categories = chart.labels.map(forXml);
  const series = chart.series.map(({ name, values }, i) => ({ name: forXml(name), values, color: CHART_COLORS[i] }));
  const formatOf = (digits: string) => `${prefix && `"${prefix}"`}${digits}${suffix && `"${suffix}"`}`;
  const numberFormat = formatOf(decimals > 0 ? `#,##0.${'0'.repeat(decimals)}` : '#,##0');
  const sideways = isSideways(chart);
  const height = sideways ? Math.min(700, 90 + categories.length * (14 + 16 * series.length)) : 260;
  const shared = {
    categories,
    transformation: { width: TEXT_PIXELS, height },
    font: { name: FONT_NAME },
    chartArea: { border: 'none' },
    altText: { name: `Chart ${number}`, description: forXml(`A ${kind} chart: ${plainTitle(chart)}`) },
  } as const;

  if (kind === 'pie') {
    const colors = categories.map((_, i) => CHART_COLORS[i % CHART_COLORS.length]);
    return new ChartRun({
      ...shared,
      type: 'pie',
      series: series.map(({ name, values }) => ({ name, values, colors })),
      legend: { position: 'right', font: FONT },
      dataLabels: { value: true, position: 'outsideEnd', numberFormat, font: FONT },
    });
  }
  const [only] = series.length === 1 ? series : [];
  const isLarge = series.some(({ values }) => values.some((value) => Math.abs(value ?? 0) >= 1000));
  const position = kind === 'line' ? 'above' : 'outsideEnd';
  const plotted = {
    ...shared,
    series,
    legend: only ? false : ({ position: 'bottom', font: FONT } as const),
    categoryAxis: { font: FONT, reverseOrder: sideways },
    valueAxis: {
      font: FONT,
      ...(sideways && { crossesAt: 'maximum' as const }),
      numberFormat: formatOf(isLarge ? '#,##0' : 'General'),
      ...(only && { title: { text: only.name, font: FONT } }),
      // A bar that does not start from zero misleads by its length.
      ...(kind === 'bar' && series.every(({ values }) => values.every((value) => (value ?? 0) >= 0)) && { minimum: 0 }),
    },
    ...(showsValues(chart) && { dataLabels: { value: true, position, numberFormat, font: FONT } as const }),
  } as const;
  return kind === 'line'
    ? new ChartRun({ ...plotted, type: 'line', markers: categories.length <= 24 })
    : new ChartRun({ ...plotted, type: sideways ? 'bar' : 'column', gapWidth: 70, overlap: 0 });
}
