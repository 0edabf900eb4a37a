import { ask } from './api.js';
import { loadEarlierCharge, showBattery } from './battery.js';
import { byId, fill } from './dom.js';
import { joined, span } from './format.js';
import { showAlerts, showConcerns, showDevices, showDisk, showRejects, showUpstream, showVerdict, showWork } from './panels.js';
import { openQueryBox, suggestQuery } from './querybox.js';
import { lookAtViews, showViews } from './views.js';

// The pause grows with the time that an update took, so a slow gateway spends little of its time on the page.
const leastPause = 2000, mostPause = 30000, pausePerWork = 5;

const main = document.querySelector('main');
let timer, updating = false, wanted = false, stopped = false, askedForEarlier = false;
// clockAhead is the gateway's clock less the browser's.
let gateway = 'crocoedge', lastAnswer, clockAhead = 0;

async function show() {
  const data = await ask(`api/page?device=${encodeURIComponent(byId('device-search').value)}`), now = Date.parse(data.now);
  [gateway, lastAnswer, clockAhead] = [data.status.gateway, Date.now(), now - Date.now()];
  main.hidden = false;
  main.classList.remove('outdated');
  document.title = `${gateway}: ${showConcerns(data).toLowerCase()}`;
  fill(byId('gateway'), gateway);
  fill(byId('about'), joined(`crocoedge ${data.version}`, `up ${span(now - Date.parse(data.started))}`));
  for (const panel of [showBattery, showAlerts, showDisk, showUpstream, showWork, showDevices, showRejects, suggestQuery]) panel(data, now);
  showViews(data, now, update);
  await lookAtViews(now);
  if (!askedForEarlier) {
    askedForEarlier = true;
    loadEarlierCharge().then(() => showBattery(data, now), () => {}); // The chart does without.
  }
}

function showFailure(error) {
  // Asking again without the token would bring up the browser's prompt every few seconds.
  stopped = error.status === 401;
  const reason = stopped ? 'the token was refused: load the page again' : error.message;
  showVerdict('bad', 'No answer', reason, lastAnswer ? [`what is shown is ${span(Date.now() - lastAnswer)} old`] : []);
  document.title = `${gateway}: no answer`;
  main.classList.add('outdated');
}

// update runs one at a time, and not at all while the page is hidden.
async function update() {
  clearTimeout(timer);
  wanted = updating;
  if (updating || stopped || document.hidden) return;
  updating = true;
  const began = performance.now();
  await show().catch(showFailure);
  updating = false;
  timer = setTimeout(update, wanted ? 0 : Math.min(mostPause, Math.max(leastPause, pausePerWork * (performance.now() - began))));
}

document.addEventListener('visibilitychange', update);
byId('device-search').oninput = byId('view-search').oninput = update;
openQueryBox(() => Date.now() + clockAhead, update);
update();
