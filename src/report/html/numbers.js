// Quantities in the units of the text reports, and the arithmetic of axes.

function showScaled(value, base, units) {
  let index = 0;
  while (Math.abs(value) >= 999.5 && index + 1 < units.length) {
    value /= base;
    index++;
  }
  const size = Math.abs(value);
  const isWhole = index === 0 && Number.isInteger(value);
  return `${value.toFixed(isWhole || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${units[index]}`;
}

const TIME_UNITS = ['ns', 'us', 'ms', 's'];
const showTime = (ns) => showScaled(ns, 1000, TIME_UNITS);
const showBytes = (bytes) => showScaled(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);
const showBandwidth = (rate) => showScaled(rate, 1000, ['B/s', 'kB/s', 'MB/s', 'GB/s', 'TB/s']);
const showFlops = (flops) =>
  showScaled(flops, 1000, ['FLOP', 'kFLOP', 'MFLOP', 'GFLOP', 'TFLOP', 'PFLOP']);
const showShare = (share) => (share > 0 && share < 0.005 ? '<1%' : `${Math.round(100 * share)}%`);
const showRatio = (ratio) => `${ratio.toFixed(2)}x`;

function showNumber(value) {
  const digits = value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString('en', digits);
}

function showCount(count, one, many = `${one}s`) {
  return `${count.toLocaleString('en')} ${count === 1 ? one : many}`;
}

// The first few, and how many more there are.
function showList(names, most) {
  const more = names.length - most;
  return more > 1 ? `${names.slice(0, most).join(', ')} and ${more} more` : names.join(', ');
}

const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

// Unlike Math.max, it takes a list of any length.
function largest(items, measure) {
  return items.reduce((most, item) => Math.max(most, measure(item)), 0);
}

function mean(values) {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

// The least of 1, 2 and 5 times a power of ten that is not below `least`.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

function multiplesOf(step, from, to) {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step);
}

// The first index at which `isReached` holds, given that it then holds to the end.
function firstIndex(count, isReached) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    [low, high] = isReached(middle) ? [low, middle] : [middle + 1, high];
  }
  return low;
}
