// Making elements. A string always becomes a text node and is never parsed, so a name cannot
// become markup.

function fill(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith('on')) {
      element.addEventListener(key.slice(2), value);
    } else if (key === 'style') {
      Object.assign(element.style, value);
    } else {
      element.setAttribute(key, value);
    }
  }
  // Lists are flattened, and what a false condition leaves behind is dropped.
  for (const child of children.flat(Infinity).filter(Boolean)) {
    element.append(child);
  }
  return element;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

function section(id, title, hint, ...children) {
  return html(
    'section',
    { id },
    html('h2', {}, title),
    html('p', { class: 'hint' }, hint),
    children,
  );
}

function button(text, title, onclick) {
  return html('button', { type: 'button', title, onclick }, text);
}

function quiet(text) {
  return html('span', { class: 'quiet' }, text);
}

function sentences(heading, lines) {
  const items = lines.map((line) => html('li', {}, line));
  return items.length > 0 && [heading && html('h3', {}, heading), html('ul', {}, items)];
}

// Each column is [heading, class, cell of a row]. One in which every cell is empty is left out.
function table(rows, columns) {
  const filled = columns
    .map(([heading, kind, cell]) => ({ heading, kind, cells: rows.map(cell) }))
    .filter((column) => column.cells.some(Boolean));
  const line = (tag, content) =>
    html(
      'tr',
      {},
      filled.map((column) => html(tag, { class: column.kind }, content(column))),
    );
  return html(
    'div',
    { class: 'scrolls' },
    html(
      'table',
      {},
      html(
        'thead',
        {},
        line('th', (column) => column.heading),
      ),
      html(
        'tbody',
        {},
        rows.map((_, index) => line('td', (column) => column.cells[index])),
      ),
    ),
  );
}

// `basis` is "predicted", or starts with "measured".
function basisTag(basis) {
  return html('span', { class: `basis ${basis.split(' ')[0]}` }, basis);
}

function key(colour, text, shape = 'box') {
  const swatch = html('span', { class: `swatch ${shape}`, style: { background: colour } });
  return html('span', { class: 'key' }, swatch, text);
}

function legend(...keys) {
  return html('div', { class: 'legend' }, keys);
}

// Each piece is [share of the whole width, colour].
function bar(pieces, kind = '') {
  return html(
    'div',
    { class: `bar ${kind}` },
    pieces
      .filter(([share]) => share > 0)
      .map(([share, background]) =>
        html('span', { style: { width: `${100 * Math.min(share, 1)}%`, background } }),
      ),
  );
}
