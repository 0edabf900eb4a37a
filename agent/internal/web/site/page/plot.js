import { svg } from './dom.js';

// A plot is 100 by 100, and stretches to its place. Its strokes do not.
export const plot = (kind, label, ...children) =>
  svg(kind, { viewBox: '0 0 100 100', preserveAspectRatio: 'none', role: 'img', 'aria-label': label }, children);

export const path = (kind, points, closed) =>
  points.length > 0 && svg(`path.${kind}`, { d: `M${points.map(([x, y]) => `${x.toFixed(2)} ${y.toFixed(2)}`).join('L')}${closed ? 'Z' : ''}` });

// runs splits points where keep fails.
export function runs(points, keep) {
  const all = [[]];
  for (const point of points) {
    if (keep(point)) all.at(-1).push(point);
    else all.push([]);
  }
  return all.filter(run => run.length > 0);
}

const isLoose = point => point !== undefined && (point.low !== point.value || point.high !== point.value);

// bandPlot draws points {at, value, low, high} from one time to another. A bound that is missing reaches the edge.
export function bandPlot(label, points, from, to) {
  const known = points.flatMap(p => [p.value, p.low, p.high]).filter(Number.isFinite);
  const least = Math.min(...known), most = Math.max(...known), margin = 12;
  const y = value => (most > least ? 100 - margin - (100 - 2 * margin) * (value - least) / (most - least) : 50);
  const x = p => (to > from ? 100 * (p.at - from) / (to - from) : 100);
  const top = p => [x(p), Number.isFinite(p.high) ? y(p.high) : 0];
  const bottom = p => [x(p), Number.isFinite(p.low) ? y(p.low) : 100];
  const drawn = runs(points, p => Number.isFinite(p.value)).map(run => {
    const last = run.at(-1), end = [x(last), y(last.value)], loose = run.some(isLoose);
    return [
      // Bounds are often tight but far from the stored value, so the way to them is shaded too.
      loose && path('drift', [...run.map(p => [x(p), Math.min(top(p)[1], y(p.value))]), ...run.map(p => [x(p), Math.max(bottom(p)[1], y(p.value))]).reverse()], true),
      runs(run.map((p, i) => (isLoose(p) || isLoose(run[i + 1]) ? p : null)), Boolean).map(part => path('band', [...part.map(top), ...part.map(bottom).reverse()], true)),
      path('line', run.map(p => [x(p), y(p.value)])),
      (last === points.at(-1) || run.length === 1) && [isLoose(last) && path('reach', [top(last), bottom(last)]), path('dot', [end, end])],
    ];
  });
  return plot('svg.good', label, drawn);
}
