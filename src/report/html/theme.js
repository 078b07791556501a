// Light and dark, and the colours that canvases draw in.

const FONT = 'Inter, system-ui, sans-serif';
const colours = {};

function cssValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
  for (const name of ['card', 'well', 'rule', 'faint', 'muted', 'ink', 'hot', 'on-fill']) {
    colours[name] = cssValue(name);
  }
  redrawAll();
}

// Follows the system's theme, and gives the button that changes it.
function startTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)');
  system.addEventListener('change', () => setTheme(system.matches));
  setTheme(system.matches);
  const flip = () => setTheme(document.documentElement.dataset.theme !== 'dark');
  return fill(button('Theme', 'Switch between light and dark', flip), { id: 'theme' }, []);
}

// Beside GPUs, CPU devices are grey.
function chooseDeviceColours() {
  const hasGpus = machine.devices.some((device) => device.kind === 'gpu');
  const fills = { gpu: cssValue('fills'), cpu: cssValue(hasGpus ? 'host-fills' : 'fills') };
  const counts = { gpu: 0, cpu: 0 };
  return machine.devices.map(({ kind }) => {
    const choices = fills[kind].split(/\s+/);
    return choices[counts[kind]++ % choices.length];
  });
}

const deviceColours = chooseDeviceColours();

// Both are #rrggbb, and `share` is how much of `other` goes in.
function blend(colour, other, share) {
  const channel = (hex, at) => parseInt(hex.slice(at, at + 2), 16);
  const mixed = [1, 3, 5].map(
    (at) => channel(colour, at) * (1 - share) + channel(other, at) * share,
  );
  return `rgb(${mixed.map(Math.round).join(' ')})`;
}

const deviceKey = (device) => key(deviceColours[device], vertexName(device));
