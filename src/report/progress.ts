import * as Plot from '@observablehq/plot';
import { describeObjective } from '../domain/describe.js';
import { formatScore } from '../domain/text.js';
import { html, visible } from './html.js';
import { anchorOf, type Section } from './parts.js';
import { draw, TONES } from './plot.js';
import { type Moment, type Point, type Staircase, scaleOf, staircaseOf } from './staircase.js';
import type { Story } from './story.js';

interface Axis {
  name: string;
  label: string;
  of(moment: Moment): number;
  tick(value: number): string;
}

/** Text in an SVG cannot reflow, so each chart is drawn for a wide screen and for a phone. */
const SIZES = {
  wide: { width: 920, height: 340, ticks: 10, labels: 8 },
  narrow: { width: 340, height: 260, ticks: 4, labels: 0 },
};
const CROWDED = 150;
/** How far below the scale the candidates without a score are. */
const UNSCORED_DY = 26;

function axesOf({ usedMs }: Moment): Axis[] {
  const units = [
    ['days', 86_400_000],
    ['hours', 3_600_000],
    ['minutes', 60_000],
  ] as const;
  const [unit, unitMs] = units.find(([, ms]) => usedMs >= 3 * ms) ?? ['seconds', 1000];
  return [
    { name: 'Rounds', label: 'round', of: ({ round }) => round, tick: (x) => (Number.isInteger(x) ? `${x}` : '') },
    { name: 'Time', label: unit, of: (moment) => moment.usedMs / unitMs, tick: formatScore },
    { name: 'Dollars', label: 'dollars', of: ({ usd }) => usd, tick: (x) => `$${formatScore(x)}` },
  ];
}

function chart(story: Story, staircase: Staircase, axis: Axis, size: keyof typeof SIZES) {
  const { steps, points, now } = staircase;
  const { width, height, ticks, labels } = SIZES[size];
  const { objective } = story.status.setting ?? {};
  const [low, high] = scaleOf(staircase, story);
  const isCrowded = points.length > CROWDED;
  const x = axis.of;
  const y = ({ level }: { level?: number }) => level && Math.min(high, Math.max(low, level));
  const line = [...steps, { ...now, level: steps.at(-1)?.level }];
  const scored = points.filter(({ level }) => level !== undefined);
  const unscored = points.filter(({ level }) => level === undefined);
  const beyond = new Set(scored.filter((point) => y(point) !== point.level));
  const promoted = scored.filter(({ tone, id }) => tone === 'good' && id !== 'base');
  const isFalling = objective?.direction === 'minimize';
  // A finger cannot pick one dot from a crowd.
  const pointing = !(isCrowded && size === 'narrow') && {
    title: ({ caption }: Point) => visible(caption),
    href: ({ id, archived }: Point) => (archived ? `#${anchorOf(id)}` : undefined),
  };
  const dots = (all: Point[], options: Plot.DotOptions) =>
    TONES.map((tone) => {
      const r = (tone === 'good' ? 5 : 4) * (isCrowded ? 0.45 : 1);
      return Plot.dot(
        all.filter((point) => point.tone === tone),
        { x, r, className: tone, ...pointing, ...options },
      );
    });
  const yTick = objective ? formatScore : (level: number) => (level ? 'passes' : 'fails');
  const digits = Math.max(...[low, high, high - low].map((level) => formatScore(Number(level.toPrecision(2))).length));
  const insetBottom = unscored.length > 0 ? UNSCORED_DY + 12 : 14;

  return draw({
    width,
    height: objective ? height : 170,
    className: size,
    ariaLabel: `The incumbent and every candidate, by ${axis.label}`,
    marginTop: 10,
    marginRight: 10,
    marginBottom: 40,
    marginLeft: Math.max(unscored.length > 0 || !objective ? 60 : 40, 24 + digits * 7),
    x: {
      domain: [0, x(now) || 1],
      inset: 14,
      ticks,
      tickSize: 0,
      tickFormat: axis.tick,
      label: axis.label,
      labelAnchor: 'center',
      labelArrow: 'none',
      labelOffset: 36,
    },
    y: {
      domain: [low, high],
      insetTop: 22,
      insetBottom,
      ticks: objective ? 5 : [0, 1],
      tickSize: 0,
      tickFormat: yTick,
      label: null,
      grid: true,
    },
    marks: [
      objective?.target !== undefined && [
        Plot.ruleY([objective.target], { strokeDasharray: '4 4', className: 'target' }),
        Plot.text([objective.target], {
          y: Plot.identity,
          text: (target) => `target ${formatScore(target)}`,
          frameAnchor: 'left',
          dx: 4,
          dy: -9,
          className: 'target',
        }),
      ],
      Plot.areaY(line, {
        x,
        y2: y,
        y1: isFalling ? high : low,
        curve: 'step-after',
        fillOpacity: 0.08,
        className: 'good',
      }),
      Plot.line(line, { x, y, curve: 'step-after', strokeWidth: 2, className: 'good' }),
      TONES.map((tone) =>
        Plot.ruleX(
          scored.filter((point) => point.interval && point.tone === tone && !beyond.has(point)),
          {
            x,
            y1: ({ interval }) => y({ level: interval[0] }),
            y2: ({ interval }) => y({ level: interval[1] }),
            strokeWidth: isCrowded ? 1 : 2,
            strokeOpacity: 0.45,
            className: tone,
          },
        ),
      ),
      dots(
        scored.filter((point) => !beyond.has(point)),
        { y, fill: 'currentColor' },
      ),
      dots([...beyond], {
        y,
        fill: 'currentColor',
        symbol: 'triangle',
        rotate: isFalling ? 0 : 180,
        dy: isFalling ? -8 : 8,
      }),
      unscored.length > 0 && [
        dots(unscored, { y: () => low, dy: UNSCORED_DY, symbol: 'times', strokeWidth: isCrowded ? 1 : 2 }),
        Plot.text([low], {
          y: Plot.identity,
          text: () => 'no score',
          frameAnchor: 'left',
          textAnchor: 'end',
          dx: -9,
          dy: UNSCORED_DY,
        }),
      ],
      objective &&
        promoted.length <= labels &&
        axis.name === 'Rounds' &&
        now.round <= 12 &&
        Plot.text(promoted, {
          x,
          y,
          text: ({ level }) => formatScore(Number(level.toPrecision(5))),
          dx: 4,
          dy: isFalling ? 15 : -14,
          textAnchor: 'end',
          fontWeight: 600,
          className: 'good',
        }),
    ].map((mark) => mark || undefined),
  });
}

export function progress(story: Story): Section | undefined {
  const staircase = staircaseOf(story);
  if (staircase.now.round === 0) return undefined;
  const { points } = staircase;
  const [low, high] = scaleOf(staircase, story);
  const axes = axesOf(staircase.now);
  const words = { good: 'promoted', plain: 'not kept', warn: 'vetoed, rejected or ungraded', bad: 'failed' };
  const legend = [
    html`<li><i class="line good"></i>incumbent</li>`,
    (['good', 'plain', 'warn', 'bad'] as const)
      .filter((tone) => points.some((point) => point.tone === tone))
      .map((tone) => html`<li><i class="${tone}"></i>${words[tone]}</li>`),
    points.some(({ interval }) => interval) && html`<li><i class="interval plain"></i>interval</li>`,
    points.some(({ level = low }) => level < low || level > high) &&
      html`<li><i class="beyond plain"></i>off the scale</li>`,
  ];
  const tabs = axes.map(
    ({ name }, index) =>
      html`<label><input type="radio" name="axis" value="${index}"${index === 0 && ' checked'}>${name}</label>`,
  );
  const panels = axes.map(
    (axis, index) =>
      html`<div class="panel axis-${index}">${chart(story, staircase, axis, 'wide')}${chart(story, staircase, axis, 'narrow')}</div>`,
  );
  return {
    title: 'Progress',
    note: describeObjective(story.status.setting?.objective),
    body: html`<figure class="card">
      <figcaption><ul class="legend">${legend}</ul><div class="tabs" role="radiogroup" aria-label="Axis">${tabs}</div></figcaption>
      ${panels}
    </figure>`,
  };
}
