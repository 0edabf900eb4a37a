import { query } from './api.js';
import { byId, el, fill } from './dom.js';
import { joined, span } from './format.js';
import { path, plot, runs } from './plot.js';

const tiers = {
  full: 'everything runs',
  saving: 'optional work waits, and uploads are rarer',
  low: 'only high-priority views refresh',
  critical: 'only recording and alerts go on',
};
const longest = 48 * 3600e3;

// earlier has the readings that _health kept, which outlive a restart.
let earlier = [];

export async function loadEarlierCharge() {
  const result = await query("SELECT ts, battery_percent, tier FROM _health WHERE ts > now() - INTERVAL '2 days' ORDER BY ts DESC LIMIT 500");
  earlier = result.rows.map(([at, percent, tier]) => ({ at: Date.parse(at), percent, tier })).reverse();
}

export function showBattery(data, now) {
  const power = data.status.power, known = power.percent !== null;
  const measured = (value, unit) => value !== undefined && `${value.toFixed(1)} ${unit}`;
  fill(byId('supply'), joined(
    power.external_power && 'on external power', power.estimated && 'estimated', power.unconfirmed && 'unconfirmed',
    measured(power.volts, 'V'), measured(power.battery_watts, 'W'), measured(power.panel_watts, 'W from the panel'),
    power.budget && `energy budget: ${power.budget.state}`));
  fill(byId('charge'),
    known ? `${Math.floor(power.percent)}%` : power.last_error ? 'Unknown' : 'No reading',
    el(`span.chip.${power.tier}`, `tier ${power.tier}`), el('span.quiet', tiers[power.tier]));

  const recent = data.charge ?? [];
  const points = [...earlier.filter(p => p.at < (recent[0]?.at ?? now) && p.tier in tiers), ...recent, { at: now, percent: power.percent, tier: power.tier }];
  fill(byId('battery'), points.some(p => p.percent !== null || p.tier !== 'full') ? chart(points, data.tier_limits, now)
    : el('p.facts', 'No battery level has been read, so nothing waits for power. The setting power.source names a battery.'));
}

function chart(points, limits, now) {
  const from = Math.max(Math.min(points[0].at, now - 1000), now - longest);
  const x = p => Math.max(0, 100 * (p.at - from) / (now - from));
  const rules = [...new Set([100, ...limits])].filter(level => level > 0);
  const levels = runs(points, p => p.percent !== null).map(run => {
    const line = run.map(p => [x(p), 100 - p.percent]);
    return [path('area', [[line[0][0], 100], ...line, [line.at(-1)[0], 100]], true), path('line', line)];
  });
  const changes = points.filter((p, i) => p.tier !== points[i - 1]?.tier);
  const strip = changes.map((p, i) => {
    const end = changes[i + 1] ? x(changes[i + 1]) : 100;
    return path(p.tier, [[x(p), 0], [end, 0], [end, 100], [x(p), 100]], true);
  });
  const mark = level => {
    const label = el('span', `${level}%`);
    label.style.top = `${100 - level}%`;
    return label;
  };
  return el('div.chart',
    el('div.scale', rules.map(mark)),
    plot('svg.levels.good', 'Charge over time', rules.map(level => path('rule', [[0, 100 - level], [100, 100 - level]])), levels),
    plot('svg.tiers', 'Tier over time', strip),
    el('div.axis', el('span', `${span(now - from)} ago`), el('span.legend', Object.keys(tiers).map(tier => el(`span.${tier}`, tier))), el('span', 'now')));
}
