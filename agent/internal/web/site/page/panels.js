import { byId, el, fill, titled } from './dom.js';
import { ago, bytes, cell, count, joined, plural, sentence, span } from './format.js';

const mostAlerts = 50;

const total = (named, field) => Object.values(named).reduce((sum, entry) => sum + entry[field], 0);
const pair = (left, right) => el('div.pair', left, right);
const heading = (title, note) => el('div.heading', el('h2', title), el('p.quiet', note));
const figure = (value, note) => el('p.figure', value, el('span.quiet', note));
const facts = (...lines) => el('ul.facts', lines.flat().filter(Boolean).map(line => el('li', line)));
const fault = text => text && el('span.toned.bad', text);
const when = (time, now) => titled(el('span.quiet', ago(time, now)), new Date(time).toLocaleString());

function meter(part, whole, tone) {
  const bar = el('div');
  bar.style.width = `${whole > 0 ? Math.max(0, Math.min(100, 100 * part / whole)) : 0}%`;
  return el(`div.meter.${tone}`, bar);
}

export function showVerdict(tone, verdict, reason, others = []) {
  byId('verdict').className = `verdict ${tone}`;
  fill(byId('headline'), el('strong', `${verdict}.`), ' ', sentence(reason).replace(/[^.]$/, '$&.'));
  fill(byId('concerns'), others.map(other => el('li', sentence(other))));
}

export function showConcerns({ concerns: [worst, ...others], status }) {
  const idle = total(status.streams, 'messages') === 0;
  const [tone, verdict] = !worst ? ['good', 'All is well'] : worst.trouble ? ['bad', 'In trouble'] : ['warn', 'Needs a look'];
  const calm = idle ? joined('listening, and no message has come yet', status.mqtt.unmatched > 0 && `${plural(status.mqtt.unmatched, 'message')} matched no stream`) : 'readings are being recorded, and no alert is firing';
  showVerdict(tone, verdict, worst?.text ?? calm, others.map(other => other.text));
  return verdict;
}

export function showAlerts({ status, firing }) {
  const alerts = Object.entries(status.alerts).sort(([, a], [, b]) => (b.firing > 0) - (a.firing > 0));
  const keyText = key => Object.entries(key).map(([column, value]) => `${column}: ${cell(value)}`).join(', ');
  const item = ([name, alert]) => {
    const keys = alert.firing > 0 && Object.hasOwn(firing, name) ? firing[name].map(keyText).filter(Boolean) : [];
    return el('li',
      pair(el('span', name), alert.firing > 0 ? el('strong.toned.bad', `${count(alert.firing)} firing`)
        : el('span.quiet', alert.holding > 0 ? `${count(alert.holding)} about to fire` : 'quiet')),
      keys.length > 0 && el('div.chips', keys.map(key => el('bdi.chip.bad', key)), alert.firing > keys.length && el('span.chip', `${count(alert.firing - keys.length)} more`)));
  };
  fill(byId('alert-count'), alerts.length > 0 && `${count(alerts.filter(([, alert]) => alert.firing > 0).length)} of ${count(alerts.length)} firing`);
  fill(byId('alerts'), alerts.slice(0, mostAlerts).map(item),
    alerts.length > mostAlerts && el('li.quiet', `and ${count(alerts.length - mostAlerts)} more`), alerts.length === 0 && el('li.quiet', 'No alert is declared.'));
}

export function showDisk({ status: { store, streams, memory } }) {
  fill(byId('disk'), heading('Disk'), figure(bytes(store.bytes), `of ${bytes(store.max_bytes)}`), meter(store.bytes, store.max_bytes, store.state === 'ok' ? 'good' : 'bad'),
    facts(`${plural(total(streams, 'rows'), 'row')} recorded from ${plural(total(streams, 'messages'), 'message')}`,
      store.reserve_bytes > 0 && `${bytes(store.reserve_bytes)} of it is a reserve for a full disk`,
      memory.spilled_bytes > 0 && `${bytes(memory.spilled_bytes)} of view state is on disk`, fault(store.last_error), store.lost.slice(-3).map(fault)));
}

export function showUpstream({ status: { upstream, outputs } }) {
  const { budget, pending_bytes, sent_bytes } = upstream;
  const waiting = Object.entries(outputs).filter(([, output]) => output.pending > 0).map(([name, output]) => `${plural(output.pending, 'message')} in the outbox for ${name}`);
  if (!upstream.url) return fill(byId('upstream'), heading('Upstream'), figure('None'), facts('Rows stay on this gateway. The setting upstream.url sends them on.', waiting));
  fill(byId('upstream'), heading('Upstream'), figure(bytes(pending_bytes), 'of backlog'),
    budget ? meter(budget.used_bytes, budget.bytes, budget.used_bytes > budget.allowed_bytes ? 'warn' : 'good') : meter(pending_bytes, sent_bytes + pending_bytes, upstream.last_error ? 'bad' : 'good'),
    facts(budget && `${bytes(budget.used_bytes)} used of a budget of ${bytes(budget.bytes)}`, `${bytes(sent_bytes)} sent in ${plural(upstream.uploads, 'file')}`,
      upstream.waiting_for && `Waiting for ${upstream.waiting_for}`, fault(upstream.last_error), waiting));
}

export function showWork({ work, status: { streams, cache } }, now) {
  const avoided = Math.max(0, work.eager - work.refreshes), blocks = total(streams, 'blocks');
  fill(byId('work'), heading('Work avoided', `in the last ${span(now - Date.parse(work.since))}`),
    figure(count(avoided), avoided === 1 ? 'refresh' : 'refreshes'), meter(avoided, work.eager, 'good'),
    facts(`${count(work.refreshes)} ran, against ${count(work.eager)} at one for each message and view. Each row is still folded in.`,
      blocks > 0 && `${count(total(streams, 'blocks_decoded'))} of ${plural(blocks, 'block')} had to be decoded so far`,
      cache.hits > 0 && `${plural(cache.hits, 'answer')} came from the cache`));
}

export function showDevices({ devices, devices_matching, device_count, status }, now) {
  const search = byId('device-search'), shown = devices ?? [];
  search.hidden = device_count <= 10 && !search.value;
  fill(byId('device-count'), device_count > 0 && `${plural(device_count, 'topic')}, quietest first`);
  fill(byId('devices'), shown.map(({ topic, at }) => el('li', pair(el('code', topic), at ? when(at * 1000, now) : el('span.quiet', 'time unknown')))),
    devices_matching > shown.length && el('li.quiet', `and ${count(devices_matching - shown.length)} more`),
    shown.length === 0 && el('li.quiet', device_count > 0 ? 'No topic has that in its name.' : `No device has been heard on ${status.mqtt.broker}.`));
}

export function showRejects({ status }, now) {
  const rejects = [...status.rejects ?? []].reverse(), all = total(status.streams, 'rejected') + total(status.tables, 'rejected');
  fill(byId('reject-count'), all > 0 && `${count(all)} in all`);
  fill(byId('rejects'), rejects.map(reject => el('li',
    pair(el('code', reject.topic), when(reject.at, now)), el('p.quiet', el('bdi.toned.warn', reject.cause), ` · ${reject.stream}`), reject.payload && el('code.payload', reject.payload))),
  rejects.length === 0 && el('li.quiet', 'None. Every message could be read.'));
}
