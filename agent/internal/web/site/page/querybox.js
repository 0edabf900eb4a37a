import { query, quoted } from './api.js';
import { byId, el, fill } from './dom.js';
import { cell, count, joined, plural, range, span } from './format.js';

const mostRows = 500;

function table(result) {
  const shown = (value, bounds) => el('td', el(value === null ? 'bdi.quiet' : 'bdi', cell(value)), range(value, bounds) && el('span.quiet', ' ', range(value, bounds)));
  // Bounds go by name, and a repeated name stands for its first column.
  const boundsOf = (i, c) => result.columns.indexOf(result.columns[c]) === c && Object.hasOwn(result.bounds?.[i] ?? {}, result.columns[c]) && result.bounds[i][result.columns[c]];
  return el('div.scroll', el('table',
    el('thead', el('tr', result.columns.map(name => el('th', name)))),
    el('tbody', result.rows.slice(0, mostRows).map((row, i) => el('tr', row.map((value, c) => shown(value, boundsOf(i, c))))))));
}

function notes(result, now) {
  const asOf = Date.parse(result.as_of);
  return joined(plural(result.rows.length, 'row'), result.rows.length > mostRows && `the first ${count(mostRows)} are shown`,
    result.exact ? 'exact' : `not exact${asOf > 0 ? `: ${span(now - asOf)} old` : ''}`, result.rows_may_change && 'a refresh may add or remove rows');
}

// openQueryBox calls changed after a query that may have refreshed views. now gives the gateway's time.
export function openQueryBox(now, changed) {
  const button = byId('run'), box = byId('sql');
  button.onclick = async () => {
    const fresh = byId('fresh').checked;
    button.disabled = true;
    try {
      const result = await query(box.value.trim() ? box.value : box.placeholder, fresh);
      fill(byId('result'), table(result), el('p.quiet', notes(result, now())), (result.warnings ?? []).map(warning => el('p.toned.warn', warning)));
    } catch (error) {
      fill(byId('result'), el('p.failure', el('code', error.message)));
    }
    button.disabled = false;
    if (fresh) changed();
  };
  box.onkeydown = event => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) button.click();
  };
}

export function suggestQuery({ status }) {
  byId('sql').placeholder = `SELECT * FROM ${quoted(Object.keys(status.views)[0] ?? Object.keys(status.streams)[0] ?? '_health')} LIMIT 20`;
}
