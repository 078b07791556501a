// Canvases that stay sharp, are drawn at most once a frame, and can be zoomed and dragged.

const surfaces = new Set();

// `draw` gets a cleared context, and the width and height, all in CSS pixels.
class Surface {
  constructor(height, label, draw) {
    this.canvas = html('canvas', {
      role: 'img',
      'aria-label': label,
      style: { height: `${height}px` },
    });
    this.draw = draw;
    this.isDue = false;
    this.observer = new ResizeObserver(() => this.paint());
    this.observer.observe(this.canvas);
    surfaces.add(this);
  }

  get width() {
    return this.canvas.clientWidth;
  }

  redraw() {
    if (!this.isDue) {
      this.isDue = true;
      requestAnimationFrame(() => this.paint());
    }
  }

  paint() {
    const { canvas } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    this.isDue = false;
    if (width > 0) {
      canvas.width = Math.round(width * devicePixelRatio);
      canvas.height = Math.round(height * devicePixelRatio);
      const context = canvas.getContext('2d');
      context.scale(devicePixelRatio, devicePixelRatio);
      context.font = `11px ${FONT}`;
      context.textRendering = 'optimizeSpeed';
      context.textBaseline = 'middle';
      this.draw(context, width, height);
    }
  }
}

function redrawAll() {
  surfaces.forEach((surface) => surface.redraw());
}

function dropDetachedSurfaces() {
  for (const surface of surfaces) {
    if (!surface.canvas.isConnected) {
      surface.observer.disconnect();
      surfaces.delete(surface);
    }
  }
}

// A long name loses its middle, and is left out if under `least` characters would remain.
function fitText(context, text, room, least) {
  const width = context.measureText(text).width;
  if (width <= room) {
    return text;
  }
  const characters = Array.from(text);
  const kept = Math.floor((characters.length * room) / width) - 2;
  const [start, end] = [
    characters.slice(0, Math.ceil(kept / 2)),
    characters.slice(-Math.floor(kept / 2)),
  ];
  return kept >= least ? `${start.join('')}…${end.join('')}` : '';
}

// `view` has zoom(factor, x, y), pan(dx, dy), reset(), hover(event) and leave(). The wheel alone
// is left to scroll the page; a pinch arrives as the wheel with Ctrl.
function addGestures(canvas, view) {
  let held = null;
  const onwheel = (event) => {
    if (event.ctrlKey || event.metaKey) {
      event.preventDefault();
      view.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 100), event.offsetX, event.offsetY);
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      event.preventDefault();
      view.pan(-event.deltaX, 0);
    }
    hideTooltip();
  };
  const onpointerdown = (event) => {
    held = event.button === 0 ? event : null;
    canvas.setPointerCapture(event.pointerId);
    view.hover(event);
  };
  const onpointermove = (event) => {
    if (held) {
      hideTooltip();
      view.pan(event.clientX - held.clientX, event.clientY - held.clientY);
      held = event;
    } else {
      view.hover(event);
    }
  };
  fill(
    canvas,
    {
      tabindex: 0,
      onwheel,
      onpointerdown,
      onpointermove,
      onpointerup: () => (held = null),
      onpointercancel: () => (held = null),
      onpointerleave: () => {
        hideTooltip();
        view.leave();
      },
      ondblclick: (event) => view.zoom(event.shiftKey ? 1 / 3 : 3, event.offsetX, event.offsetY),
      onkeydown: (event) => pressKey(event, view),
    },
    [],
  );
}

function pressKey(event, view) {
  const [x, y] = [event.target.clientWidth / 2, event.target.clientHeight / 2];
  const action = {
    '+': () => view.zoom(2, x, y),
    '=': () => view.zoom(2, x, y),
    '-': () => view.zoom(1 / 2, x, y),
    0: () => view.reset(),
    ArrowLeft: () => view.pan(x / 3, 0),
    ArrowRight: () => view.pan(-x / 3, 0),
    ArrowUp: view.pansVertically && (() => view.pan(0, y / 3)),
    ArrowDown: view.pansVertically && (() => view.pan(0, -y / 3)),
  }[event.key];
  if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    action();
  }
}

// `zoom` takes a factor.
function zoomButtons(zoom, reset) {
  return [
    button('+', 'Zoom in', () => zoom(2)),
    button('−', 'Zoom out', () => zoom(1 / 2)),
    button('Fit all', 'Show everything', reset),
  ];
}

// `onType` gets the text in lower case and gives the count of matches. Enter calls `onNext`.
function searchBox(onType, onNext) {
  const count = html('span', { class: 'quiet push', 'aria-live': 'polite' });
  const oninput = ({ target }) => {
    const matches = onType(target.value.toLowerCase());
    count.textContent =
      target.value && `${showCount(matches, 'match', 'matches')}; Enter goes to the next`;
  };
  const onkeydown = (event) => event.key === 'Enter' && onNext();
  const name = 'Find an op';
  return [
    count,
    html('input', { type: 'search', placeholder: name, 'aria-label': name, oninput, onkeydown }),
  ];
}
