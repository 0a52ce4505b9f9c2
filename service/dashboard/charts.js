// Canvases, numbers, and the charts with axes.

const theme = getComputedStyle(document.documentElement);
export const colour = name => theme.getPropertyValue(`--${name}`);
export const whole = number => Math.round(number).toLocaleString("en");
export const short = number =>
  number.toLocaleString("en", {notation: number < 1e4 ? "standard" : "compact", maximumSignificantDigits: 3});
export const sum = numbers => numbers.reduce((total, number) => total + number, 0);

// Clears a canvas, and returns a pen that counts in the page's pixels.
export function begin(canvas) {
  const width = canvas.clientWidth, height = canvas.clientHeight, pen = canvas.getContext("2d");
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  return {pen, width, height};
}

export function trace(pen, points) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
}

// 1, 2 or 5 times a power of ten.
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find(factor => factor * power >= least);
}

// Draws the grid and the labels, and returns the pen with both scales.
function axes(canvas, left, right, highest, label) {
  const {pen, width, height} = begin(canvas), step = roundStep((highest || 1) / 4);
  const lines = Math.max(1, Math.ceil(highest / step)), xStep = roundStep((right - left) / 6);
  const x = value => 40 + (value - left) / (right - left) * (width - 54);
  const y = value => height - 18 - value / (lines * step) * (height - 25);
  pen.textAlign = "right";
  for (let line = 0; line <= lines; line++) {
    pen.fillStyle = colour("line");
    pen.fillRect(x(left), Math.round(y(line * step)), x(right) - x(left), 1);
    pen.fillStyle = colour("quiet");
    pen.fillText(short(line * step), x(left) - 6, y(line * step) + 4);
  }
  pen.textAlign = "center";
  for (let tick = Math.ceil(left / xStep); tick * xStep <= right; tick++)
    pen.fillText(label(tick * xStep + 0), x(tick * xStep), height - 2);
  return {pen, x, y};
}

// Each series is a colour's name and a value for each second. Where that is undefined, the line has a gap.
export function drawHistory(canvas, series, filled) {
  const count = series[0][1].length, highest = Math.max(0, ...series.flatMap(([, values]) => values.map(v => v ?? 0)));
  const {pen, x, y} = axes(canvas, -Math.max(count - 1, 30), 0, highest, seconds => seconds ? `${seconds} s` : "now");
  pen.lineWidth = 1.5;
  pen.lineJoin = pen.lineCap = "round";
  for (const [name, values] of series) {
    if (!values.some(Boolean)) continue;
    pen.strokeStyle = pen.fillStyle = colour(name);
    pen.beginPath();
    values.forEach((value, i) => {
      if (value === undefined) return;
      const at = x(i + 1 - count), begins = values[i - 1] === undefined;
      if (begins && values[i + 1] === undefined) pen.fillRect(at - 1.5, y(value) - 1.5, 3, 3);
      pen[begins ? "moveTo" : "lineTo"](at, y(value));
    });
    pen.stroke();
    if (!filled) continue;
    pen.lineTo(x(0), y(0));
    pen.lineTo(x(1 - count), y(0));
    pen.globalAlpha = 0.14;
    pen.fill();
    pen.globalAlpha = 1;
  }
}

// The bins run from -reach to reach. Returns a line about them.
export function drawVertices(canvas, bins, reach) {
  const {pen, x, y} = axes(canvas, -(reach || 1), reach || 1, Math.max(...bins), short);
  const width = 2 * reach / bins.length, centres = Array.from(bins, (_, bin) => (bin + 0.5) * width - reach);
  pen.fillStyle = colour("accent");
  bins.forEach((count, bin) =>
    pen.fillRect(x(centres[bin] - width / 2), y(count), 0.82 * (x(width) - x(0)), y(0) - y(count)));
  const total = sum(bins), average = power => sum(centres.map((z, bin) => z ** power * bins[bin])) / total;
  const rms = Math.sqrt(Math.max(0, average(2) - average(1) ** 2));
  return total ? `mean ${average(1).toFixed(2)}, rms ${rms.toFixed(2)}` : "none yet";
}
