// The user's graph, coloured by device.

const BOX = { width: 120, height: 32 };
const GRAPH_PX = { least: 140, most: 560, usualWidth: 1150 };
const LARGEST_ZOOM = 1.15;

class GraphView {
  pansVertically = true;
  hovered = null;
  found = null; // a Set of cells, while there is a query
  next = 0;

  constructor(plan) {
    this.plan = plan;
    this.layout = layOutGraph((node) => node.op === 'input' || this.deviceOf(node) >= 0, 2.2);
    const natural = this.layout.height * Math.min(1, GRAPH_PX.usualWidth / this.layout.width);
    this.surface = new Surface(
      clamp(natural, GRAPH_PX.least, GRAPH_PX.most),
      'The graph, coloured by device',
      (context, width, height) => this.draw(context, width, height),
    );
    this.surface.canvas.className = 'graph';
    addGestures(this.surface.canvas, this);
    this.reset();
  }

  deviceOf(node) {
    return this.plan.node_devices[node.id];
  }

  reset() {
    this.magnification = 1;
    this.centre = { x: this.layout.width / 2, y: this.layout.height / 2 };
    this.surface.redraw();
  }

  // Each axis is fitted by itself, so a very wide or very tall graph still fills the canvas.
  camera() {
    const { clientWidth: width, clientHeight: height } = this.surface.canvas;
    const axis = (room, extent, centre) => {
      const scale = Math.min((room / extent) * this.magnification, LARGEST_ZOOM);
      const half = Math.min(room / scale, extent) / 2;
      const middle = clamp(centre, half, extent - half);
      return {
        scale,
        middle,
        toScreen: (at) => (at - middle) * scale + room / 2,
        toGraph: (at) => (at - room / 2) / scale + middle,
      };
    };
    return {
      x: axis(width, this.layout.width, this.centre.x),
      y: axis(height, this.layout.height, this.centre.y),
    };
  }

  mostMagnification() {
    const { clientWidth, clientHeight } = this.surface.canvas;
    return Math.max(
      1,
      LARGEST_ZOOM * Math.max(this.layout.width / clientWidth, this.layout.height / clientHeight),
    );
  }

  zoom(factor, x = this.surface.width / 2, y = this.surface.canvas.clientHeight / 2) {
    const before = this.camera();
    this.magnification = clamp(this.magnification * factor, 1, this.mostMagnification());
    const after = this.camera();
    this.pan(x - after.x.toScreen(before.x.toGraph(x)), y - after.y.toScreen(before.y.toGraph(y)));
  }

  pan(dx, dy) {
    const { x, y } = this.camera();
    this.centre = { x: x.middle - dx / x.scale, y: y.middle - dy / y.scale };
    this.surface.redraw();
  }

  search(query) {
    const matches = this.layout.cells.filter(({ node }) => node.name.toLowerCase().includes(query));
    this.found = query ? new Set(matches) : null;
    this.next = 0;
    this.surface.redraw();
    return matches.length;
  }

  goToNext() {
    if (this.found?.size) {
      this.hovered = [...this.found][this.next++ % this.found.size];
      this.magnification = this.mostMagnification();
      this.centre = { x: this.hovered.x, y: this.hovered.y };
      this.surface.redraw();
    }
  }

  draw(context, width, height) {
    const camera = this.camera();
    this.drawEdges(context, camera, width, height);
    const size = {
      width: Math.max(BOX.width * camera.x.scale, 1.5),
      height: Math.max(BOX.height * camera.y.scale, 1.5),
    };
    context.textAlign = 'center';
    for (const cell of this.layout.cells) {
      const [x, y] = [camera.x.toScreen(cell.x), camera.y.toScreen(cell.y)];
      if (
        x > -size.width &&
        x < width + size.width &&
        y > -size.height &&
        y < height + size.height
      ) {
        context.globalAlpha = !this.found || this.found.has(cell) ? 1 : DIMMED;
        this.drawNode(context, cell, x, y, size);
      }
    }
  }

  // Whether an edge carries its value towards a reader on another device.
  crosses({ source, to }) {
    const home = this.deviceOf(source.node);
    const isAway = (reader) => this.deviceOf(reader.node) !== home;
    source.lastAway ??= largest(source.readers.filter(isAway), (reader) => reader.column);
    return home >= 0 && (to.node ? isAway(to) : to.column < source.lastAway);
  }

  // An edge between bands leaves at the right and comes back in at the left.
  drawEdges(context, camera, width, height) {
    const paths = { within: new Path2D(), across: new Path2D() };
    const isDetailed = camera.x.scale > 0.15;
    const addCurve = (path, start, end) => {
      const [x0, y0] = [camera.x.toScreen(start.x), camera.y.toScreen(start.y)];
      const [x1, y1] = [camera.x.toScreen(end.x), camera.y.toScreen(end.y)];
      if (x1 > 0 && x0 < width && Math.max(y0, y1) > 0 && Math.min(y0, y1) < height) {
        path.moveTo(x0, y0);
        if (isDetailed) {
          path.bezierCurveTo((x0 + x1) / 2, y0, (x0 + x1) / 2, y1, x1, y1);
        } else {
          path.lineTo(x1, y1);
        }
      }
    };
    for (const edge of this.layout.edges) {
      const { from, to } = edge;
      const path = this.crosses(edge) ? paths.across : paths.within;
      const start = { x: from.x + BOX.width / 2, y: from.y };
      const end = { x: to.x - BOX.width / 2, y: to.y };
      if (from.band === to.band) {
        addCurve(path, start, end);
      } else {
        addCurve(path, start, { x: this.layout.width, y: from.y });
        addCurve(path, { x: 0, y: to.y }, end);
      }
      if (!to.node) {
        addCurve(path, end, { x: end.x + BOX.width, y: to.y });
      }
    }
    context.globalAlpha = isDetailed ? 1 : 0.45;
    context.strokeStyle = colours.faint;
    context.stroke(paths.within);
    context.strokeStyle = colours.hot;
    context.stroke(paths.across);
  }

  drawNode(context, cell, x, y, { width, height }) {
    const device = this.deviceOf(cell.node);
    const box = [x - width / 2, y - height / 2, width, height];
    context.fillStyle = device < 0 ? colours.card : deviceColours[device];
    if (width < 16 && cell !== this.hovered && device >= 0) {
      context.fillRect(...box);
      return;
    }
    context.beginPath();
    context.roundRect(...box, Math.min(5, height / 4));
    context.fill();
    if (cell === this.hovered || device < 0) {
      context.strokeStyle = cell === this.hovered ? colours.ink : colours.faint;
      context.lineWidth = cell === this.hovered ? 2 : 1;
      context.stroke();
    }
    context.fillStyle = device < 0 ? colours.ink : colours['on-fill'];
    const write = (text, font, dy) => {
      context.font = `${font} ${FONT}`;
      context.fillText(fitText(context, text, width - 6, 6), x, y + dy);
    };
    if (width >= 44 && height >= 28) {
      write(cell.node.name, '600 11px', -6);
      write(cell.node.op, '10px', 7);
    } else if (width >= 44 && height >= 11) {
      write(cell.node.name, '10px', 0.5);
    }
  }

  hover(event) {
    const { x, y } = this.camera();
    const distance = (cell) =>
      Math.hypot(
        Math.max(0, Math.abs(x.toScreen(cell.x) - event.offsetX) - (BOX.width * x.scale) / 2),
        Math.max(0, Math.abs(y.toScreen(cell.y) - event.offsetY) - (BOX.height * y.scale) / 2),
      );
    const [cell] = this.layout.cells
      .filter((near) => distance(near) < 4)
      .sort((a, b) => distance(a) - distance(b));
    if (cell !== this.hovered) {
      this.hovered = cell;
      this.surface.redraw();
    }
    if (!cell) {
      hideTooltip();
      return;
    }
    const { node } = cell;
    const type = node.dtype && `${node.dtype} ${node.shape}, `;
    const sources = cell.sources.map((source) => source.node.name);
    showTooltip(event, node.name, [
      ['Op', node.op],
      ['Device', this.deviceOf(node) >= 0 && vertexName(this.deviceOf(node))],
      ['Output', type + showBytes(node.bytes)],
      ['Work', node.flops > 0 && showFlops(node.flops)],
      ['Reads', showList(sources, 4)],
    ]);
  }

  leave() {
    this.hovered = null;
    this.surface.redraw();
  }
}

function graphSection(plan) {
  const used = [...new Set(plan.node_devices)]
    .filter((device) => device >= 0)
    .sort((a, b) => a - b);
  if (used.length === 0) {
    return null;
  }
  const view = new GraphView(plan);
  const whose = plan.replicas > 1 ? `The first of ${plan.replicas} replicas. ` : '';
  return section(
    'graph',
    'The graph, by device',
    `${whose}It reads from left to right and wraps, without its weights. Zoom in for names.`,
    html(
      'div',
      { class: 'controls' },
      zoomButtons(
        (factor) => view.zoom(factor),
        () => view.reset(),
      ),
      searchBox(
        (query) => view.search(query),
        () => view.goToNext(),
      ),
    ),
    view.surface.canvas,
    legend(
      used.map(deviceKey),
      used.length > 1 && key('var(--hot)', 'a value that goes to another device', 'line'),
    ),
  );
}
