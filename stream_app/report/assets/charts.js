// The two charts over time, and the formats of numbers and dates. report.js follows this in the same script.

const SENTIMENTS = ["negative", "neutral", "positive"];
const DAY = 86400;

const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => (share === null ? "–" : `${Math.round(share * 100)}%`);
const interval = (share) => (share.posts ? `${Math.round(share.low * 100)}–${percent(share.high)}` : "");
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const dateFormat = (parts) => {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...parts });
  return (seconds) => format.format(seconds * 1000);
};
const shortDay = dateFormat({ day: "numeric", month: "short" });
const fullDay = dateFormat({ day: "numeric", month: "short", year: "numeric" });
const clock = dateFormat({ hour: "2-digit", minute: "2-digit" });
const fullClock = dateFormat({ hour: "2-digit", minute: "2-digit", second: "2-digit" });
const moment = (seconds) => `${fullDay(seconds)}, ${clock(seconds)}`;

function barName({ start, step }, bar) {
  const from = start + bar * step;
  if (step >= DAY) return step === DAY ? fullDay(from) : `${fullDay(from)} to ${fullDay(from + step - 1)}`;
  const time = step < 60 ? fullClock : clock;
  return `${fullDay(from)}, ${time(from)} to ${time(from + step)}`;
}

function tickName({ start, step, bars }, bar) {
  const from = start + bar * step;
  if (step >= DAY) return step > 7 * DAY ? fullDay(from) : shortDay(from);
  if (step * bars > 3 * DAY) return from % DAY ? null : shortDay(from);
  return from % DAY ? (step < 60 ? fullClock : clock)(from) : shortDay(from);
}

// Shades the latest period, behind the data.
const shading = (periods) => ({
  id: "shading",
  beforeDraw({ ctx, chartArea: area }) {
    const share = Math.max((periods.end - periods.length - periods.start) / (periods.step * periods.bars), 0);
    if (!periods.length) return;
    ctx.fillStyle = colour("hover");
    ctx.fillRect(area.left + share * area.width, area.top, (1 - share) * area.width, area.height);
  },
});

function drawChart(canvas, periods, { type, datasets, y, tooltip, onPick }) {
  Chart.defaults.color = colour("quiet");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const labels = Array.from({ length: periods.bars }, (_, bar) => barName(periods, bar));
  const ticks = { maxRotation: 0, autoSkipPadding: 14, callback: (bar) => tickName(periods, bar) };
  // Where only midnights are named, skipping ticks could skip them all.
  ticks.autoSkip = periods.step >= DAY || periods.step * periods.bars <= 3 * DAY;
  if (!ticks.autoSkip) ticks.maxRotation = 60;
  return new Chart(canvas, {
    type,
    data: { labels, datasets },
    plugins: [shading(periods)],
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      onClick: (event, items) => items.length && onPick(items[0].index),
      onHover: (event, items) => (canvas.style.cursor = items.length ? "pointer" : ""),
      scales: {
        x: { stacked: true, offset: true, grid: { display: false }, ticks },
        y: { grid: { color: colour("line") }, border: { display: false }, min: 0, ...y },
      },
      plugins: {
        legend: { position: "bottom", onClick: null, labels: { boxWidth: 12, filter: (item) => item.text } },
        tooltip,
      },
    },
  });
}

function drawVolume(canvas, periods, bars, onPick) {
  const datasets = SENTIMENTS.map((name, place) => ({
    label: name,
    data: bars.map((bar) => bar.counts[place]),
    backgroundColor: colour(name),
    categoryPercentage: 0.95,
    maxBarThickness: 48,
  }));
  const y = { stacked: true, ticks: { precision: 0, maxTicksLimit: 6 } };
  return drawChart(canvas, periods, { type: "bar", datasets, y, tooltip: {}, onPick });
}

function drawShare(canvas, periods, bars, onPick) {
  const line = (label, value, style) => ({
    label, data: bars.map(value), borderWidth: 0, pointRadius: 0, cubicInterpolationMode: "monotone", ...style,
  });
  const red = colour("negative");
  const datasets = [
    line("negative", (bar) => bar.negative.share, {
      borderColor: red, backgroundColor: red, borderWidth: 2, pointRadius: 1.5,
    }),
    line("95% interval", (bar) => bar.negative.high, { backgroundColor: `${red}30`, fill: "+1" }),
    line("", (bar) => bar.negative.low),
  ];
  if (periods.length) {
    const style = { borderColor: colour("quiet"), backgroundColor: "transparent", borderWidth: 1.5, borderDash: [4, 3] };
    datasets.push(line(`${periods.name.replace(/^(?=\D)/, "one ")} before`, (bar) => bar.earlier, style));
  }
  const label = ({ dataset, datasetIndex, dataIndex, raw }) =>
    `${dataset.label}: ${datasetIndex === 1 ? interval(bars[dataIndex].negative) : percent(raw)}`;
  const tooltip = { filter: (item) => item.dataset.label, callbacks: { label } };
  const y = { max: 1, ticks: { stepSize: 0.25, callback: percent } };
  return drawChart(canvas, periods, { type: "line", datasets, y, tooltip, onPick });
}
