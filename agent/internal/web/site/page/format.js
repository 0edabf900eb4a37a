export const count = n => n.toLocaleString('en-US');

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

export const sentence = text => text[0].toUpperCase() + text.slice(1);

export const joined = (...parts) => parts.filter(Boolean).join(' · ');

export function bytes(n) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  let unit = 0;
  for (; n >= 1024 && unit < units.length - 1; unit++) n /= 1024;
  return `${Number(n.toFixed(n < 100 ? 1 : 0))} ${units[unit]}`;
}

export function span(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 120 * 60) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86400)} days`;
}

// ago goes by the gateway's clock, which may differ from the browser's.
export const ago = (time, now) => (now - new Date(time) < 2000 ? 'just now' : `${span(now - new Date(time))} ago`);

// short keeps five significant digits, and all whole ones. A bound is rounded outwards, so that it stays true.
export function short(value, round = Math.round) {
  if (typeof value !== 'number') return cell(value);
  if (Number.isInteger(value)) return String(value);
  const decimals = Math.max(0, 4 - Math.floor(Math.log10(Math.abs(value))));
  if (decimals > 20 || Number(value.toFixed(decimals)) === value) return String(value);
  return String(Number((round(value * 10 ** decimals) / 10 ** decimals).toFixed(decimals)));
}

export const cell = value => (value === null ? 'NULL' : String(value));

// range spells a cell's bounds, or nothing if a refresh cannot change it.
export function range(value, bounds) {
  if (!bounds || (value !== null && bounds[0] === value && bounds[1] === value)) return '';
  const [low, high] = bounds;
  return `[${low === null ? '−∞' : short(low, Math.floor)}, ${high === null ? '∞' : short(high, Math.ceil)}]`;
}
