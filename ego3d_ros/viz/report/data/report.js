'use strict';

const PLAY_STEP_MS = 500;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const [agent, play, slider, time] = all('#agent, #play, #slider, #time');
const moments = all('.moment');
const momentsOf = (name) => moments.filter((each) => each.dataset.agent === name);
let shown = moments[0];
let chosen = {};
let camera = null;
let timer = null;

// `target` has the `object` to mark, and may have its `x` and `y` in the picture from above.
function show(moment, target = { object: chosen.object }) {
  shown.hidden = true;
  moment.hidden = false;
  [shown, chosen] = [moment, target];
  const own = momentsOf(moment.dataset.agent);
  agent.value = moment.dataset.agent;
  slider.max = own.length - 1;
  slider.value = own.indexOf(moment);
  time.value = moment.dataset.time;
  document.body.style.setProperty('--now', `${moment.dataset.along}%`);
  mark(all('.timeline'), (each) => each.dataset.agent === agent.value);
  mark(all('.evidence'), (each) => each.dataset === target);
  mark(all('[data-object]', moment), (each) => each.dataset.object === target.object);
  const views = all('.view', moment);
  const wanted = views.filter((each) => each.dataset.camera === camera);
  const showing = views.filter((each) => each.querySelector('.chosen'));
  const large = wanted[0] ?? showing[0] ?? moment.querySelector('[data-ahead]');
  views.forEach((each) => each.classList.toggle('large', each === large));
  const ring = moment.querySelector('.ring');
  const spot = moment.querySelector('button.chosen')?.dataset ?? target;
  if (ring) {
    ring.hidden = spot.x === undefined;
    Object.assign(ring.style, { left: `${100 * spot.x}%`, top: `${100 * spot.y}%` });
  }
}

function mark(elements, isChosen) {
  elements.forEach((each) => each.classList.toggle('chosen', isChosen(each)));
}

function showNearest(name, along) {
  const gap = (moment) => Math.abs(moment.dataset.along - along);
  show(momentsOf(name).reduce((best, each) => (gap(each) < gap(best) ? each : best)));
}

function enlarge(view) {
  camera = view.dataset.camera;
  show(shown, chosen);
}

function step() {
  const own = momentsOf(agent.value);
  show(own[(own.indexOf(shown) + 1) % own.length]);
}

function setPlaying(playing) {
  clearInterval(timer);
  timer = playing ? setInterval(step, PLAY_STEP_MS) : null;
  play.setAttribute('aria-pressed', playing);
  play.textContent = playing ? 'Pause' : 'Play';
}

slider.addEventListener('input', () => show(momentsOf(agent.value)[slider.value]));
agent.addEventListener('change', () => showNearest(agent.value, shown.dataset.along));
play.addEventListener('click', () => setPlaying(timer === null));
document.addEventListener('keydown', (event) => {
  if (event.key === 'Enter' && event.target.matches('.view')) enlarge(event.target);
});
document.addEventListener('click', (event) => {
  const lane = event.target.closest('.lane');
  const target = event.target.closest('[data-object]');
  const small = event.target.closest('.view:not(.large)');
  if (small) {
    enlarge(small);
  } else if (lane) {
    const { left, width } = lane.getBoundingClientRect();
    showNearest(lane.parentElement.dataset.agent, (100 * (event.clientX - left)) / width);
  } else if (target) {
    event.preventDefault();
    setPlaying(false);
    camera = event.target.closest('.view')?.dataset.camera;
    show(moments[target.dataset.moment] ?? shown, target.dataset);
    shown.scrollIntoView({ block: 'nearest' });
  }
});

show(document.querySelector('.moment:target') ?? momentsOf(shown.dataset.agent).at(-1));
