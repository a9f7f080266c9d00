// A site from above, x to the right and y up. It is one canvas, so that thousands of things stay fluid.

const INK = '#0c0f15';
const PAPER = '#f0f3f8';
const FAINT = '#9aa6ba';
const IN_SIGHT = '#232d3e';
const TRAIL = '#b4bdcc';
const PLACE = '#7fb7e6';
const HIGHLIGHT = '#ff5cd6';
const FONT = '13px system-ui, sans-serif';
const MOST_NAMES = 120;
const FEW_THINGS = 800;
const TAP_PX = 6;
const REACH_PX = 18;
const KEY_PX = 24;
const MOVES = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

class Plan {
  marks = [];
  places = [];
  trails = [];
  lit = [];
  draft = null;
  timeS = null;
  latelyS = null;
  inSight = null;
  view = { x: 0, y: 0, scale: 10 };
  isFitted = true;
  pointers = new Map();

  constructor(canvas, onPick) {
    Object.assign(this, { canvas, onPick, pen: canvas.getContext('2d') });
    new ResizeObserver(() => this.redraw()).observe(canvas);
    canvas.addEventListener('pointerdown', (event) => this.press(event));
    canvas.addEventListener('pointermove', (event) => this.drag(event));
    canvas.addEventListener('pointerup', (event) => this.release(event, true));
    canvas.addEventListener('pointercancel', (event) => this.release(event, false));
    canvas.addEventListener('keydown', (event) => this.key(event));
    canvas.addEventListener('focus', () => this.redraw());
    canvas.addEventListener('blur', () => this.redraw());
    canvas.addEventListener('wheel', (event) => {
      event.preventDefault();
      this.zoom(event.deltaY < 0 ? 1.25 : 0.8, [event.offsetX, event.offsetY]);
    });
  }

  get middle() {
    return [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
  }

  toPixels(x, y) {
    const { view } = this;
    return [this.width / 2 + (x - view.x) * view.scale, this.height / 2 - (y - view.y) * view.scale];
  }

  toMetres([left, top]) {
    const { view, middle } = this;
    return [view.x + (left - middle[0]) / view.scale, view.y - (top - middle[1]) / view.scale];
  }

  pan(right, down) {
    this.view.x -= right / this.view.scale;
    this.view.y += down / this.view.scale;
    this.isFitted = false;
    this.redraw();
  }

  zoom(factor, about = this.middle) {
    const before = this.toMetres(about);
    this.view.scale = Math.min(Math.max(this.view.scale * factor, 0.002), 500);
    const after = this.toMetres(about);
    this.pan((after[0] - before[0]) * this.view.scale, (before[1] - after[1]) * this.view.scale);
  }

  fit(points) {
    if (!points.length) return;
    const [xs, ys] = [0, 1].map((axis) =>
      points.reduce(([low, high], p) => [Math.min(low, p[axis]), Math.max(high, p[axis])], [Infinity, -Infinity]),
    );
    const across = (pixels, [low, high]) => Math.max(pixels - 110, 50) / Math.max(high - low, 6);
    const scale = Math.min(across(this.width, xs), across(this.height, ys));
    this.view = { x: (xs[0] + xs[1]) / 2, y: (ys[0] + ys[1]) / 2, scale };
  }

  press(event) {
    this.canvas.setPointerCapture(event.pointerId);
    this.travelled = this.pointers.size ? Infinity : 0;
    this.pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
  }

  drag(event) {
    const was = this.pointers.get(event.pointerId);
    if (!was) return;
    const now = [event.offsetX, event.offsetY];
    const other = [...this.pointers.values()].find((each) => each !== was);
    this.pointers.set(event.pointerId, now);
    this.travelled += gap(was, now);
    if (other) this.zoom(gap(now, other) / (gap(was, other) || 1), other);
    else if (this.travelled > TAP_PX) this.pan(now[0] - was[0], now[1] - was[1]);
  }

  release(event, counts) {
    if (this.pointers.delete(event.pointerId) && counts && this.travelled <= TAP_PX) {
      this.tap([event.offsetX, event.offsetY]);
    }
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = KEY_PX * (event.shiftKey ? 5 : 1);
    if (MOVES[event.key]) this.pan(...MOVES[event.key].map((each) => each * step));
    else if ('+='.includes(event.key)) this.zoom(1.5);
    else if (event.key === '-') this.zoom(1 / 1.5);
    else if (event.key === 'Enter') this.tap(this.middle);
    else if (event.key === 'Backspace') this.undo();
    else return;
    event.preventDefault();
  }

  undo() {
    this.draft?.pop();
    this.redraw();
  }

  tap(pixel) {
    const spot = this.toMetres(pixel);
    if (this.draft) {
      const corner = spot.map((each) => Math.round(each * 100) / 100);
      // Closing the outline, or a double click, adds no corner.
      if (this.draft.every((each) => gap(each, corner) * this.view.scale > TAP_PX)) this.draft.push(corner);
      this.isFitted = false;
      this.redraw();
      return;
    }
    const away = (mark) => gap([mark.x, mark.y], spot) * this.view.scale;
    const near = this.marks.filter((mark) => this.isThere(mark) && away(mark) < REACH_PX);
    if (near.length) this.onPick(near.reduce((best, each) => (away(each) < away(best) ? each : best)).id);
  }

  isThere({ sinceS, untilS }) {
    if (this.timeS === null) return untilS === null;
    return sinceS <= this.timeS && (untilS === null || this.timeS < untilS);
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (this.canvas.clientWidth) this.draw();
    });
  }

  draw() {
    const { canvas, pen } = this;
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    const [across, down] = [this.width, this.height].map((each) => Math.round(each * devicePixelRatio));
    if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    Object.assign(pen, { font: FONT, textBaseline: 'middle', lineJoin: 'round', fillStyle: INK });
    pen.fillRect(0, 0, this.width, this.height);
    this.placeView();
    this.names = [];
    this.drawInSight();
    for (const [, corners] of this.places) this.path(corners, { line: PLACE, fill: `${PLACE}12`, closed: true });
    const trodden = { line: TRAIL, width: 1 / devicePixelRatio }; // Only a hairline is quick with no GPU.
    for (const [, stretches] of this.trails) for (const each of stretches) this.path(each, trodden);
    const shown = this.drawMarks();
    for (const trail of this.trails) this.drawRobot(...trail);
    for (const [name, corners] of this.places) {
      const top = corners.reduce((best, each) => (each[1] - each[0] > best[1] - best[0] ? each : best));
      const [left, up] = this.toPixels(...top);
      this.name(name, left - 4, up + 12, PLACE);
    }
    for (const spot of this.lit) this.drawLit(spot);
    if (shown.length <= MOST_NAMES) for (const [mark, at] of shown) this.name(mark.name, ...at, mark.colour);
    this.drawDraft();
    this.drawScale();
    Object.assign(canvas.dataset, { shown: shown.length, hollow: this.hollow, lit: this.lit.length, robots: this.trails.length });
  }

  placeView() {
    if (this.isFitted) {
      this.fit([
        ...this.marks.map(({ x, y }) => [x, y]),
        ...this.lit,
        ...this.places.flatMap(([, corners]) => corners),
        ...this.trails.flatMap(([, stretches]) => stretches.flat()),
      ]);
    }
    if (this.mustReveal && this.lit.some((each) => !this.isInView(this.toPixels(...each)))) {
      const { scale } = this.view;
      this.fit(this.lit);
      this.view.scale = Math.min(scale, this.view.scale);
      this.isFitted = false;
    }
    this.mustReveal = false;
  }

  isInView([left, top]) {
    return left >= 0 && top >= 0 && left <= this.width && top <= this.height;
  }

  drawInSight() {
    if (!this.inSight) return;
    const [west, south, east, north] = this.inSight.bounds;
    const { scale } = this.view;
    this.pen.drawImage(this.inSight.image, ...this.toPixels(west, north), (east - west) * scale, (north - south) * scale);
  }

  drawMarks() {
    const { pen } = this;
    const shown = [];
    for (const mark of this.marks) {
      const at = this.isThere(mark) && this.toPixels(mark.x, mark.y);
      if (at && this.isInView(at)) shown.push([mark, at]);
    }
    let last = null;
    this.hollow = 0;
    for (const [mark, at] of shown) {
      const { colour } = mark;
      const isOld = !this.wasLookedAt(mark);
      this.hollow += isOld;
      if (shown.length <= FEW_THINGS) {
        this.disc(at, 5, isOld ? { line: colour } : { fill: colour });
      } else {
        if (last !== colour) pen.fillStyle = last = colour;
        pen.fillRect(Math.round(at[0]) - 1, Math.round(at[1]) - 1, isOld ? 1 : 3, isOld ? 2 : 3);
      }
    }
    return shown;
  }

  drawLit(spot) {
    const [left, top] = this.toPixels(...spot);
    this.disc([left, top], 15, { line: HIGHLIGHT, width: 3 });
    const here = this.marks.filter(({ x, y }) => Math.abs(x - spot[0]) < 0.05 && Math.abs(y - spot[1]) < 0.05);
    if (here.length && !here.some((each) => this.isThere(each))) {
      this.name(`${here[0].name}, not here at this time`, left + 10, top, HIGHLIGHT);
    }
  }

  wasLookedAt({ x, y, seenS }) {
    if (this.latelyS === null || (this.latelyS <= seenS && seenS <= (this.timeS ?? Infinity))) return true;
    if (!this.inSight) return false;
    const { bounds: [west, south, east, north], pixels: { width, height, data } } = this.inSight;
    const column = Math.floor((width * (x - west)) / (east - west));
    const row = Math.floor((height * (north - y)) / (north - south));
    return column >= 0 && column < width && data[4 * (row * width + column) + 3] > 0;
  }

  drawRobot(name, stretches, yawRad, isOut) {
    const [x, y] = stretches.at(-1).at(-1);
    const [cos, sin] = [Math.cos(yawRad) / this.view.scale, Math.sin(yawRad) / this.view.scale];
    const arrow = [[12, 0], [-8, 8], [-3, 0], [-8, -8]].map(([a, b]) => [x + a * cos - b * sin, y + a * sin + b * cos]);
    this.path(arrow, { line: isOut ? INK : PAPER, fill: isOut ? PAPER : INK, closed: true });
    const [left, top] = this.toPixels(x, y);
    this.name(name, left + 4, top, PAPER);
  }

  drawDraft() {
    if (this.draft) {
      this.path(this.draft, { line: HIGHLIGHT, fill: `${HIGHLIGHT}22`, closed: true });
      for (const each of this.draft) this.disc(this.toPixels(...each), 4, { fill: HIGHLIGHT });
    }
    if (this.canvas.matches(':focus-visible')) {
      const [left, top] = this.middle;
      this.pen.fillStyle = PAPER;
      this.pen.fillRect(left - 10, top - 0.5, 20, 1);
      this.pen.fillRect(left - 0.5, top - 10, 1, 20);
    }
  }

  drawScale() {
    const most = 120 / this.view.scale;
    const decade = 10 ** Math.floor(Math.log10(most));
    const metres = decade * [5, 2, 1].find((each) => each * decade <= most);
    this.pen.fillStyle = FAINT;
    this.pen.fillRect(14, this.height - 14, metres * this.view.scale, 2);
    this.pen.fillText(`${+metres.toPrecision(1)} m`, 14, this.height - 26);
  }

  // A name goes on whichever side of its spot has room, or is left out.
  name(words, left, top, colour) {
    const { pen } = this;
    const text = words.slice(0, 50);
    const { width } = pen.measureText(text);
    const isFree = (start) =>
      start + width < this.width &&
      !this.names.some(([x, y, wide]) => Math.abs(y - top) < 15 && start < x + wide + 6 && x < start + width + 6);
    const start = this.isInView([left, top]) && [left + 10, left - 10 - width].find(isFree);
    if (!start || this.names.some(([, y, , said]) => said === text && y === top)) return;
    this.names.push([start, top, width, text]);
    Object.assign(pen, { strokeStyle: INK, lineWidth: 3, fillStyle: colour });
    pen.strokeText(text, start, top);
    pen.fillText(text, start, top);
  }

  path(points, style) {
    this.pen.beginPath();
    for (const each of points) this.pen.lineTo(...this.toPixels(...each));
    if (style.closed) this.pen.closePath();
    this.paint(style);
  }

  disc(at, radius, style) {
    this.pen.beginPath();
    this.pen.arc(...at, radius, 0, 2 * Math.PI);
    this.paint(style);
  }

  paint({ line, fill, width = 1.5 }) {
    if (fill) Object.assign(this.pen, { fillStyle: fill }).fill();
    if (line) Object.assign(this.pen, { strokeStyle: line, lineWidth: width }).stroke();
  }
}

function gap([a, b], [c, d]) {
  return Math.hypot(a - c, b - d);
}

async function tinted(source) {
  const mask = Object.assign(new Image(), { src: source });
  await mask.decode();
  const canvas = Object.assign(document.createElement('canvas'), { width: mask.width, height: mask.height });
  const pen = canvas.getContext('2d');
  pen.drawImage(mask, 0, 0);
  Object.assign(pen, { globalCompositeOperation: 'source-in', fillStyle: IN_SIGHT });
  pen.fillRect(0, 0, mask.width, mask.height);
  return { image: canvas, pixels: pen.getImageData(0, 0, mask.width, mask.height) };
}

export default {
  template: `
    <canvas tabindex="0" role="application"
      aria-label="The site from above. Arrow keys move, plus and minus zoom, and Enter picks what is in the middle.">
    </canvas>`,
  emits: ['pick'],
  mounted() {
    this.plan = new Plan(this.$el, (id) => this.$emit('pick', id));
  },
  methods: {
    set(changes) {
      Object.assign(this.plan, changes).redraw();
    },
    setPlan(rows, places, isNew) {
      const marks = rows.map(([id, name, colour, x, y, sinceS, seenS, untilS]) => ({
        id, name, colour, x, y, sinceS, seenS, untilS,
      }));
      marks.sort((one, other) => (one.colour < other.colour ? -1 : +(one.colour > other.colour)));
      this.set({ marks, places, isFitted: isNew || this.plan.isFitted });
    },
    async setPatrols(trails, source, bounds, latelyS) {
      const turn = (this.turn = {});
      const inSight = source ? { ...(await tinted(source)), bounds } : null;
      if (turn === this.turn) this.set({ trails, inSight, latelyS });
    },
    setTime(timeS) {
      this.set({ timeS });
    },
    setStops(stopsS) {
      this.stopsS = stopsS;
    },
    slideTo(index) {
      this.setTime(this.stopsS?.[index] ?? null);
    },
    light(lit) {
      this.set({ lit, mustReveal: true });
    },
    setDrawing(isDrawing) {
      this.set({ draft: isDrawing ? [] : null });
      this.$el.style.cursor = isDrawing ? 'crosshair' : '';
      if (isDrawing) this.$el.focus();
    },
    outline() {
      return this.plan.draft ?? [];
    },
    undo() {
      this.plan.undo();
    },
    zoom(factor) {
      this.plan.zoom(factor);
    },
    fit() {
      this.set({ isFitted: true });
    },
  },
};
