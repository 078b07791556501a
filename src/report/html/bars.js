// The steps of one row as bars. Steps that are narrower than a pixel share a bar one pixel wide,
// which is paler the less of it they fill. So what is drawn is bounded by the width, and a device
// that is often idle does not look busy.

const DIMMED = 0.16;
const PALEST = 0.25;
const SEAM_COLOUR = 'rgb(0 0 0 / 22%)'; // a gap would look like idle time
const LEAST_PX = { seam: 4, nameWidth: 24, nameHeight: 12 };

// The backward pass is darker, and what follows it lighter.
function shadesOf(colour) {
  return {
    plain: colour,
    dark: blend(colour, '#000000', 0.2),
    light: blend(colour, '#ffffff', 0.5),
  };
}

const deviceShades = deviceColours.map(shadesOf);

function stepColour(step) {
  const phase = step.kind === 'op' ? (step.seat?.phase ?? 'forward') : 'forward';
  return deviceShades[step.from][{ forward: 'plain', backward: 'dark' }[phase] ?? 'light'];
}

// Each bar is { step, left, right, filled }, in whole pixels. `filled` is from 0 to 1.
function findBars(steps, trace, scale, width) {
  const bars = [];
  const addSliver = (step, left, filled) => {
    if (bars.at(-1)?.left === left) {
      bars.at(-1).filled += filled;
    } else {
      bars.push({ step, left, right: left + 1, filled });
    }
  };
  for (const step of steps) {
    const from = Math.max(scale.xOf(startOf(trace, step), width), 0);
    const to = Math.min(scale.xOf(endOf(trace, step), width), width + 1);
    const [first, last] = [Math.floor(from), Math.floor(to)];
    addSliver(step, first, Math.min(to, first + 1) - from);
    if (last > first + 1) {
      bars.push({ step, left: first + 1, right: last, filled: 1 });
    }
    if (last > first) {
      addSliver(step, last, to - last);
    }
  }
  return bars;
}

function drawBars(context, { top, height }, bars, opacity) {
  for (const { step, left, right, filled } of bars) {
    const width = right - left;
    context.globalAlpha = opacity * clamp(PALEST + filled * (1 - PALEST), 0, 1);
    context.fillStyle = stepColour(step);
    context.fillRect(left, top, width, height);
    if (width >= LEAST_PX.seam) {
      context.fillStyle = SEAM_COLOUR;
      context.fillRect(right - 1, top, 1, height);
    }
    if (width >= LEAST_PX.nameWidth && height >= LEAST_PX.nameHeight) {
      context.fillStyle = colours['on-fill'];
      context.fillText(
        fitText(context, step.name, width - 6, 10),
        left + 3,
        top + height / 2 + 0.5,
      );
    }
  }
  context.globalAlpha = 1;
}
