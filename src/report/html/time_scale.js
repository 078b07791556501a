// A window on time that several tracks share, and its ruler.

const SHORTEST_WINDOW_NS = 20;

class TimeScale {
  constructor(totalNs) {
    this.totalNs = Math.max(totalNs * 1.005, SHORTEST_WINDOW_NS);
    this.surfaces = [];
    this.reset();
  }

  get spanNs() {
    return this.toNs - this.fromNs;
  }

  show(fromNs, spanNs) {
    const kept = clamp(spanNs, SHORTEST_WINDOW_NS, this.totalNs);
    this.fromNs = clamp(fromNs, 0, this.totalNs - kept);
    this.toNs = this.fromNs + kept;
    this.redraw();
  }

  redraw() {
    this.surfaces.forEach((surface) => surface.redraw());
  }

  reset() {
    this.show(0, this.totalNs);
  }

  // What lies `share` of the way across stays there.
  zoom(factor, share = 0.5) {
    const spanNs = clamp(this.spanNs / factor, SHORTEST_WINDOW_NS, this.totalNs);
    this.show(this.fromNs + share * (this.spanNs - spanNs), spanNs);
  }

  xOf(ns, width) {
    return ((ns - this.fromNs) / this.spanNs) * width;
  }

  timeAt(x, width) {
    return this.fromNs + (x / width) * this.spanNs;
  }

  tickStep(width) {
    return roundStep(Math.max(1, (this.spanNs * 90) / width));
  }

  ticks(width) {
    return multiplesOf(this.tickStep(width), this.fromNs, this.toNs);
  }

  drawGrid(context, width, height) {
    context.fillStyle = colours.rule;
    for (const ns of this.ticks(width)) {
      context.fillRect(Math.round(this.xOf(ns, width)), 0, 1, height);
    }
  }

  // Puts a canvas on this scale, with `labels` to its left.
  track(labels, surface, { hover = () => {}, leave = () => {} } = {}) {
    this.surfaces.push(surface);
    addGestures(surface.canvas, {
      zoom: (factor, x) => this.zoom(factor, x / surface.width),
      pan: (dx) => this.show(this.timeAt(-dx, surface.width), this.spanNs),
      reset: () => this.reset(),
      hover,
      leave,
    });
    return html(
      'div',
      { class: 'track' },
      html('div', { class: 'labels' }, labels),
      surface.canvas,
    );
  }

  ruler() {
    const draw = (context, width, height) => {
      const power = clamp(Math.floor(Math.log10(this.toNs) / 3), 0, TIME_UNITS.length - 1);
      const decimals = Math.max(0, 3 * power - Math.floor(Math.log10(this.tickStep(width))));
      for (const ns of this.ticks(width)) {
        const x = Math.round(this.xOf(ns, width));
        const text = ns ? `${(ns / 1000 ** power).toFixed(decimals)} ${TIME_UNITS[power]}` : '0';
        context.fillStyle = colours.faint;
        context.fillRect(x, 4, 1, height);
        context.fillStyle = colours.muted;
        context.fillText(x + 4 + context.measureText(text).width < width ? text : '', x + 4, 10);
      }
      context.fillStyle = colours.faint;
      context.fillRect(0, height - 1, width, 1);
    };
    return this.track([], new Surface(20, 'The time scale', draw));
  }

  buttons() {
    return zoomButtons(
      (factor) => this.zoom(factor),
      () => this.reset(),
    );
  }
}
