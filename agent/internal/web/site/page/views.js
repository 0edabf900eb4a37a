import { query, quoted } from './api.js';
import { byId, el, fill, titled } from './dom.js';
import { ago, cell, count, joined, plural, range, short, span } from './format.js';
import { bandPlot } from './plot.js';

const mostViews = 12, mostSeries = 6, mostRows = 360, mostLooks = 90;

const isTime = column => column.type === 'TIMESTAMP' || column.type === 'DATE';
const isNumber = column => column.type === 'DOUBLE' || column.type === 'BIGINT';
const literal = value => (typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : String(value));

// A Card plots one column of a view, a line for each group: along the view's own time if it has one, else as seen since the page opened.
class Card {
  constructor(name, columns, changed) {
    const grouped = columns.some(c => c.key), named = list => list.map(c => c.name);
    this.name = name;
    this.shape = JSON.stringify(columns);
    this.time = columns.find(c => isTime(c) && (c.key || !grouped && columns.some(other => other.type === 'TEXT')))?.name;
    this.labels = named(columns.filter(c => (grouped ? c.key : c.type === 'TEXT') && c.name !== this.time));
    this.measures = named(columns.filter(c => isNumber(c) && !c.key));
    this.looks = [];

    this.choice = el('select', this.measures.map(measure => Object.assign(el('option', measure), { value: measure })));
    this.choice.value = columns.find(c => c.type === 'DOUBLE' && !c.key)?.name ?? this.measures[0];
    this.choice.hidden = this.measures.length === 0;
    this.choice.setAttribute('aria-label', `Column of ${name}`);
    this.choice.onchange = () => this.draw();
    this.button = titled(el('button', 'Refresh'), 'Fold the pending rows in now, whatever the battery says');
    this.button.onclick = () => this.refresh().finally(changed);
    this.age = el('span');
    this.why = el('div.quiet');
    this.series = el('div.series');
    this.node = el('article.card.view', el('div.heading', el('h3', name), this.age, el('div.controls', this.choice, this.button)), this.why, this.series);
    this.node.dataset.view = name;
  }

  async refresh() {
    this.refreshing = this.button.disabled = true;
    this.refusal = await query(`SELECT count(*) FROM ${quoted(this.name)}`, true).then(() => '', error => error.message);
    this.refreshing = false;
  }

  describe(status, now) {
    const waits = status.waiting_for !== '';
    this.status = status;
    this.button.disabled = this.refreshing || !waits;
    fill(this.age, !waits ? el('span.chip.good', 'up to date')
      : el(status.waiting_for.startsWith('power') ? 'span.chip.warn' : 'span.chip', status.last_refresh ? `${span(now - Date.parse(status.last_refresh))} old` : 'never refreshed'));
    const faults = [status.last_error, status.incomplete, waits && this.refusal, status.late_rows > 0 && `${plural(status.late_rows, 'row')} came too late`];
    fill(this.why,
      el('p', waits ? `${status.pending_rows ? plural(status.pending_rows, 'row') + ' pending, waiting' : 'Waiting'} for ${status.waiting_for}`
        : joined('Nothing is pending', status.last_refresh && `refreshed ${ago(status.last_refresh, now)}`)),
      faults.filter(Boolean).map(fault => el('p.toned.warn', fault)));
  }

  // look reads the view as it is, if it is in sight and may have changed.
  async look(now) {
    const box = this.node.getBoundingClientRect(), { refreshes, pending_rows, waiting_for } = this.status;
    const version = JSON.stringify([refreshes, pending_rows, waiting_for]);
    if (version !== this.version) {
      if (this.groups && (box.bottom < 0 || box.top > innerHeight)) return;
      try {
        this.groups = await this.read();
        [this.version, this.failure] = [version, ''];
      } catch (error) {
        this.failure = error.message;
        return this.draw();
      }
    }
    if (!this.time) this.looks = [...this.looks.slice(1 - mostLooks), { at: now, groups: this.groups }];
    this.draw();
  }

  async read() {
    const order = this.time ? [`${quoted(this.time)} DESC`, ...this.labels.map(quoted)] : this.labels.map(quoted);
    const limit = this.time ? mostRows : mostSeries + 1;
    const select = where => query(`SELECT * FROM ${quoted(this.name)} ${where} ${order.length ? 'ORDER BY ' + order : ''} LIMIT ${limit}`);
    const result = await select(''), groups = this.group(result);
    this.more = groups.size > mostSeries;
    this.mayChange = result.rows_may_change;
    const shown = new Map([...groups].slice(0, mostSeries));
    if (!this.time || !this.more || result.rows.length < limit) return shown;
    // Many groups have used up the rows, so ask for the past of those that are shown.
    const conditions = [...shown.values()].map(({ key }) => key.map((value, i) => `${quoted(this.labels[i])} IS NOT DISTINCT FROM ${literal(value)}`).join(' AND '));
    return select(`WHERE ${conditions.join(' OR ')}`).then(longer => this.group(longer), () => shown);
  }

  group(result) {
    const groups = new Map();
    result.rows.forEach((row, i) => {
      const values = new Map(result.columns.map((name, c) => [name, row[c]]));
      const key = this.labels.map(label => values.get(label)), id = JSON.stringify(key.map(cell));
      if (!groups.has(id)) groups.set(id, { key, rows: [] });
      groups.get(id).rows.unshift({ values, bounds: result.bounds?.[i] });
    });
    return groups;
  }

  // points gives a group's values and bounds, oldest first.
  points(id, measure) {
    const point = (at, row) => {
      const value = row?.values.get(measure), [low, high] = row?.bounds?.[measure] ?? [value, value];
      return { at, value, low, high };
    };
    if (this.time) return this.groups.get(id).rows.map(row => point(Date.parse(row.values.get(this.time)), row)).filter(p => Number.isFinite(p.at));
    return this.looks.flatMap((look, i) => {
      const here = point(look.at, look.groups.get(id)?.rows.at(-1)), before = point(look.at, this.looks[i - 1]?.groups.get(id)?.rows.at(-1));
      // A stored value stands until a refresh, and then jumps.
      return before.value === undefined || before.value === here.value ? [here] : [before, here];
    });
  }

  draw() {
    if (this.failure || !this.groups) return fill(this.series, el('p.failure', this.failure));
    const measure = this.choice.value;
    const lines = [...this.groups].sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true })).map(([id, group]) => ({ ...group, points: this.points(id, measure) }));
    const times = lines.flatMap(line => line.points.map(p => p.at)), from = Math.min(...times), to = Math.max(...times);
    const rows = lines.map(({ key, rows, points }) => {
      const name = key.map(cell).join(' · ') || measure, { values, bounds } = rows.at(-1), value = values.get(measure);
      const label = titled(el('bdi.name', name), name);
      if (!measure) return el('p', label);
      return [label, bandPlot(`${measure} of ${name}`, points, from, to), el('div.value', short(value), el('span.quiet', range(value, bounds?.[measure]) || 'exact'))];
    });
    const along = this.time ? `by ${this.time}, over ${span(to - from)}` : `as seen here over the last ${span(to - from)}`;
    fill(this.series, rows, el('p.quiet', lines.length === 0 ? (this.status.pending_rows ? 'No rows until its first refresh.' : 'No rows.')
      : joined(measure && to > from && `${measure} ${along}`, this.more && `the first ${mostSeries} groups`, this.mayChange && 'a refresh may add or remove rows')));
  }
}

let cards = new Map();

export function showViews(data, now, changed) {
  const search = byId('view-search'), names = Object.keys(data.status.views);
  const matching = names.filter(name => name.toLowerCase().includes(search.value.trim().toLowerCase()));
  search.hidden = names.length <= mostViews && !search.value;
  cards = new Map(matching.slice(0, mostViews).map(name => {
    const old = cards.get(name), columns = data.columns[name] ?? [];
    const card = old?.shape === JSON.stringify(columns) ? old : new Card(name, columns, changed);
    card.describe(data.status.views[name], now);
    return [name, card];
  }));
  const nodes = [...cards.values()].map(card => card.node), holder = byId('views');
  if (nodes.length !== holder.children.length || nodes.some((node, i) => node !== holder.children[i])) holder.replaceChildren(...nodes);
  fill(byId('views-note'), names.length === 0 ? 'No view is declared. CREATE MATERIALIZED VIEW in an SQL file makes one.'
    : nodes.length < names.length && `${count(nodes.length)} of ${plural(names.length, 'view')}`);
}

// lookAtViews asks one question at a time, to leave the agent room.
export async function lookAtViews(now) {
  for (const card of cards.values()) {
    if (!document.hidden) await card.look(now);
  }
}
