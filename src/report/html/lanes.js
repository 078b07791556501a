// Where each step of a timeline goes. A device has a lane for its ops, and under that a lane for
// the copies that it receives, with a row for each that is under way at once.

const OP_ROW_PX = 24;
const COPY_LANE_PX = { least: 14, most: 30, row: 6 };
const LANE_GAP_PX = 3;
const DEVICE_GAP_PX = 4;

// Within a row, steps are in order and do not overlap.
function packRows(steps, trace) {
  const rows = [];
  const byStart = (a, b) =>
    startOf(trace, a) - startOf(trace, b) || endOf(trace, a) - endOf(trace, b);
  for (const step of steps.sort(byStart)) {
    const row = rows.find((others) => endOf(trace, others.at(-1)) <= startOf(trace, step));
    if (row) {
      row.push(step);
    } else {
      rows.push([step]);
    }
  }
  return rows;
}

// Gives { lanes, rows, rowOf, height }, where `rowOf` is by a step's id.
function layOutLanes(plan, trace) {
  const sorted = machine.devices.map(() => ({ ops: [], copies: [] }));
  for (const step of plan.steps) {
    sorted[step.to][step.kind === 'op' ? 'ops' : 'copies'].push(step);
  }
  const layout = { lanes: [], rows: [], rowOf: [], height: 0 };
  const addLane = (device, kind, steps) => {
    const rows = packRows(steps, trace);
    const height =
      kind === 'ops'
        ? OP_ROW_PX
        : clamp(rows.length * COPY_LANE_PX.row, COPY_LANE_PX.least, COPY_LANE_PX.most);
    const top = layout.height;
    layout.lanes.push({ device, kind, top, height, isAlone: sorted[device].ops.length === 0 });
    rows.forEach((members, index) => {
      const row = {
        steps: members,
        top: top + (index * height) / rows.length,
        height: height / rows.length,
      };
      layout.rows.push(row);
      members.forEach((step) => (layout.rowOf[step.id] = row));
    });
    layout.height += height + LANE_GAP_PX;
  };
  sorted.forEach((lanes, device) => {
    const used = Object.entries(lanes).filter(([, steps]) => steps.length > 0);
    used.forEach(([kind, steps]) => addLane(device, kind, steps));
    layout.height += used.length > 0 ? DEVICE_GAP_PX : 0;
  });
  return layout;
}

function laneLabel({ device, kind, top, height, isAlone }) {
  const name = vertexName(device);
  const style = { top: `${top}px`, lineHeight: `${height}px` };
  const text = kind === 'ops' ? deviceKey(device) : isAlone ? `copies to ${name}` : 'copies in';
  return html('div', { class: `lane ${kind}`, title: name, style }, text);
}

// The step of a row that is nearest to a time, if it is within `slackNs`.
function stepNear(row, trace, ns, slackNs) {
  const next = firstIndex(row.steps.length, (index) => endOf(trace, row.steps[index]) >= ns);
  const distance = (step) => Math.max(startOf(trace, step) - ns, ns - endOf(trace, step), 0);
  return row.steps
    .slice(Math.max(next - 1, 0), next + 1)
    .filter((step) => distance(step) <= slackNs)
    .sort((a, b) => distance(a) - distance(b))[0];
}
