// The section of timelines: every plan's on one scale, and the controls that they share.

function matchesQuery(step, query) {
  const has = (name) => name?.toLowerCase().includes(query);
  return has(step.name) || step.members.some((id) => has(nodes[id]?.name));
}

// Which steps stand out, by the search, the switch for the critical path, and the pointer.
class Emphasis {
  timelines = [];
  hovered = null;
  onlyCritical = false;
  found = null; // a Set of steps, while there is a query
  matches = [];
  next = 0;

  isLit(plan, step) {
    return (
      (!this.onlyCritical || plan.critical.has(step.id)) && (!this.found || this.found.has(step))
    );
  }

  redrawPlan(plan) {
    this.timelines
      .filter((timeline) => timeline.plan === plan)
      .forEach(({ surface }) => surface.redraw());
  }

  search(query) {
    this.matches = distinctPlans.flatMap((plan) =>
      plan.steps
        .filter((step) => query && matchesQuery(step, query))
        .map((step) => ({ plan, step })),
    );
    this.found = query ? new Set(this.matches.map(({ step }) => step)) : null;
    this.next = 0;
    return this.matches.length;
  }

  goToNext(scale) {
    if (this.matches.length === 0) {
      return;
    }
    const { plan, step } = this.matches[this.next++ % this.matches.length];
    const [startNs, endNs] = [startOf(plan.predicted, step), endOf(plan.predicted, step)];
    const spanNs = Math.max(5 * (endNs - startNs), SHORTEST_WINDOW_NS);
    this.hovered = step;
    scale.show((startNs + endNs - spanNs) / 2, spanNs);
  }
}

function timelineLegend() {
  const trains = distinctPlans.some((plan) =>
    plan.steps.some((step) => step.seat?.phase === 'backward'),
  );
  const grey = shadesOf('#a9b3c2');
  return legend(
    key('var(--ink)', `${criticalName(plans[0])}, as predicted`, 'line'),
    trains && [
      key(grey.plain, 'forward'),
      key(grey.dark, 'backward'),
      key(grey.light, 'sums and updates'),
    ],
    "A copy has its sender's colour, and a bar is paler where tiny steps leave gaps.",
  );
}

function timelinesSection() {
  const scale = new TimeScale(
    largest(plans, (plan) => Math.max(plan.predicted.total_ns, plan.measured?.total_ns ?? 0)),
  );
  const emphasis = new Emphasis();
  emphasis.timelines = distinctPlans.flatMap((plan) =>
    (plan.measured ? [PREDICTED, MEASURED] : [PREDICTED]).map(
      (basis) => new Timeline(plan, basis, scale, emphasis),
    ),
  );

  const critical = button(`Only ${criticalName(plans[0])}`, 'Dim every other step', () => {
    emphasis.onlyCritical = !emphasis.onlyCritical;
    critical.setAttribute('aria-pressed', emphasis.onlyCritical);
    scale.redraw();
  });
  critical.setAttribute('aria-pressed', false);
  const search = searchBox(
    (query) => {
      scale.redraw();
      return emphasis.search(query);
    },
    () => emphasis.goToNext(scale),
  );

  return section(
    'timelines',
    emphasis.timelines.length > 1 ? 'Timelines, on one scale' : 'Timeline',
    'Hover for details, drag to move, and zoom with Ctrl and the wheel or a double click.',
    html(
      'div',
      { class: 'ruler' },
      html('div', { class: 'controls' }, scale.buttons(), critical, search),
      scale.ruler(),
    ),
    emphasis.timelines.map((timeline) => timeline.element()),
    timelineLegend(),
  );
}
