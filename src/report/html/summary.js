// The figures under the verdict: for one plan, and for a comparison.

const PARTS = ['compute', 'copies', 'launch', 'waiting'];
const partColour = (part) => `var(--part-${part})`;

function tile(label, basis, value, remark) {
  return html(
    'div',
    { class: 'tile' },
    label,
    ' ',
    basis && basisTag(basis),
    html('strong', {}, value),
    remark,
  );
}

function computingDevices(plan) {
  return machine.devices.filter((_, id) => plan.devices[id].ops > 0).map((device) => device.name);
}

function describeSpread({ steps, fastest_ns: fastestNs, slowest_ns: slowestNs }) {
  return `${showCount(steps, 'step')}, ${showTime(fastestNs)} to ${showTime(slowestNs)}`;
}

function planTiles(plan) {
  const { timings } = plan;
  const step = plan.overlaps ? 'Time per step' : 'Step';
  const devices = computingDevices(plan);
  return html(
    'div',
    { class: 'tiles' },
    timings && tile(step, MEASURED, showTime(timings.step_ns), describeSpread(timings)),
    tile(step, PREDICTED, showTime(plan.step_ns), `limited by ${plan.limit}`),
    timings
      ? tile(
          'Set-up',
          'measured',
          showTime(timings.setup_ns),
          `then a first run of ${showTime(timings.first_run_ns)}`,
        )
      : tile(
          'Lower bound',
          PREDICTED,
          showTime(plan.lower_bound_ns),
          plan.optimal ? 'this plan meets it' : 'no allowed plan beats it',
        ),
    tile('Computes on', null, showCount(devices.length, 'device'), showList(devices, 4)),
    tile(
      'Copies',
      null,
      showBytes(plan.copied_bytes),
      `in ${showCount(plan.copies, 'copy', 'copies')} a step`,
    ),
  );
}

function partsBar(plan, wholeNs, kind) {
  const parts = plan.critical_path_ns;
  const element = bar(
    PARTS.map((part) => [parts[part] / wholeNs, partColour(part)]),
    kind,
  );
  const facts = PARTS.map((part) => [part, showTime(parts[part])]);
  return fill(
    element,
    explained(`On ${plan.bottleneck ?? 'the critical path'} (predicted)`, facts),
    [],
  );
}

function comparisonRows() {
  const rows = comparison.rows.map((row) => ({
    ...row,
    plan: plans.find((plan) => plan.label === row.policy),
  }));
  const timeOf = (row) => Math.max(1, row.measured_ns ?? row.predicted_ns);
  const single = rows.find((row) => row.policy === 'single' && row.plan);
  return rows.map((row) => ({
    ...row,
    speedUp: single && row.plan && timeOf(single) / timeOf(row),
  }));
}

function comparisonSection() {
  const rows = comparisonRows();
  const isMeasured = rows.some((row) => row.measured_ns !== null);
  const longestNs = largest(rows, (row) => Math.max(row.predicted_ns, row.measured_ns, 1));
  const bars = ({ plan, measured_ns: measuredNs }) =>
    plan && [
      partsBar(plan, longestNs),
      isMeasured && bar([[measuredNs / longestNs, 'var(--measured)']]),
    ];
  return section(
    'placements',
    'Placements',
    'Shorter is faster. A speed-up is over the single policy.',
    table(rows, [
      ['Policy', 'name', (row) => [row.policy, row.policy === 'manual' && quiet(' (yours)')]],
      ['Computes on', '', (row) => (row.plan ? showList(row.devices, 4) : quiet('no plan'))],
      ['Copies', 'number', (row) => row.plan && showBytes(row.plan.copied_bytes)],
      ['Predicted', 'number', (row) => row.plan && showTime(row.predicted_ns)],
      [
        capitalised(MEASURED),
        'number',
        (row) => row.measured_ns !== null && showTime(row.measured_ns),
      ],
      [
        `Speed-up (${isMeasured ? 'measured' : PREDICTED})`,
        'number',
        (row) => row.speedUp && showRatio(row.speedUp),
      ],
      ['Time of a step', 'wide', bars],
    ]),
    legend(
      'Predicted:',
      PARTS.map((part) => key(partColour(part), part)),
      isMeasured && key('var(--measured)', MEASURED),
    ),
    sentences(
      'Policies with no plan',
      rows.filter((row) => row.problem).map((row) => `${row.policy}: ${row.problem}`),
    ),
    sentences('Where your placement is predicted to lose time', comparison.hand_losses),
  );
}
