// The one tooltip.

const tooltip = html('div', { id: 'tooltip', role: 'tooltip', hidden: '' });

// Each fact is [label, value], and is left out if it has no value.
function showTooltip(event, title, facts) {
  const rows = facts.filter(([, value]) => value);
  tooltip.replaceChildren(
    html('strong', {}, title),
    html(
      'dl',
      {},
      rows.map(([label, value]) => [html('dt', {}, label), html('dd', {}, value)]),
    ),
  );
  tooltip.hidden = false;

  // It is measured in the corner, where the window's edge cannot squeeze it.
  Object.assign(tooltip.style, { left: '0', top: '0' });
  const gap = 14;
  const beside = (pointer, size, room) =>
    `${pointer + gap + size < room ? pointer + gap : Math.max(0, pointer - gap - size)}px`;
  const { clientWidth, clientHeight } = document.documentElement;
  Object.assign(tooltip.style, {
    left: beside(event.clientX, tooltip.offsetWidth, clientWidth),
    top: beside(event.clientY, tooltip.offsetHeight, clientHeight),
  });
}

function hideTooltip() {
  tooltip.hidden = true;
}

// Attributes that give an element a tooltip.
function explained(title, facts) {
  return {
    onpointermove: (event) => showTooltip(event, title, facts),
    onpointerleave: hideTooltip,
  };
}
