// The agent gives up on a query after 30 seconds, so one that takes longer is lost on the way.
const patience = 40000;

// A BIGINT that a double cannot hold keeps its digits, where the browser tells them.
const exactly = (_, value, context) =>
  (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER && /^-?\d+$/.test(context?.source) ? BigInt(context.source) : value);

function unreachable() {
  throw new Error('the gateway cannot be reached');
}

export async function ask(route, options) {
  const url = new URL(route, location.href);
  url.username = url.password = '';
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(patience) }).catch(unreachable);
  const text = await response.text().catch(unreachable);
  if (response.ok) return JSON.parse(text, exactly);
  const ours = text.startsWith('{"error"');
  throw Object.assign(new Error(ours ? JSON.parse(text).error : `HTTP status ${response.status}`), { status: response.status });
}

export const query = (sql, fresh = false) =>
  ask('api/query', { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify({ sql, fresh }) });

export const quoted = name => `"${name.replaceAll('"', '""')}"`;
