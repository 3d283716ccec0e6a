// The two charts over time, and the formats of numbers and dates. report.js follows this in the same script.

const report = JSON.parse(document.getElementById("data").textContent);
const { periods, sections } = report;
const SENTIMENTS = ["negative", "neutral", "positive"];
const DAY = 86400;
const TICK_PIXELS = 60;
// The share among fewer authors than this says too little to be drawn.
const FEWEST_AUTHORS = 5;

const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => (share === null ? "–" : share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`);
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

function tickName({ start, step, bars }, bar, width) {
  const from = start + bar * step;
  if (step >= DAY) return step > 7 * DAY ? fullDay(from) : shortDay(from);
  const days = (step * bars.length) / DAY;
  if (days > 3) return from % (DAY * Math.ceil((days * TICK_PIXELS) / width)) ? null : shortDay(from);
  return from % DAY ? (step < 60 ? fullClock : clock)(from) : shortDay(from);
}

// Shades the latest period behind the data, and marks the times of alerts above it.
function marks({ start, step, bars }, alerts) {
  const across = (area, time) => area.left + (Math.max(time - start, 0) / (step * bars.length)) * area.width;
  return {
    id: "marks",
    beforeDraw({ ctx, chartArea: area }) {
      const left = across(area, periods.end - periods.length);
      ctx.fillStyle = colour("hover");
      if (periods.length) ctx.fillRect(left, area.top, area.right - left, area.height);
      ctx.fillStyle = colour("text");
      for (const { time } of alerts.filter((alert) => alert.time >= start && alert.time <= periods.end)) {
        ctx.fill(new Path2D(`M${across(area, time)} ${area.top - 2} l-4 -7 h8 z`));
      }
    },
  };
}

function drawChart(canvas, timeline, { type, datasets, y, tooltip, alerts = [], onPick }) {
  Chart.defaults.color = colour("quiet");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const labels = timeline.bars.map((_, bar) => barName(timeline, bar));
  const ticks = { maxRotation: 0, autoSkipPadding: 14, callback: (bar) => tickName(timeline, bar, canvas.clientWidth) };
  // Where only midnights are named, skipping ticks could skip them all.
  ticks.autoSkip = timeline.step >= DAY || timeline.step * labels.length <= 3 * DAY;
  return new Chart(canvas, {
    type,
    data: { labels, datasets },
    plugins: [marks(timeline, alerts)],
    options: {
      animation: false,
      maintainAspectRatio: false,
      layout: { padding: { top: 10 } },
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

function drawVolume(canvas, timeline, onPick, alerts) {
  const datasets = SENTIMENTS.map((name, place) => ({
    label: name,
    data: timeline.bars.map((bar) => bar.counts[place]),
    backgroundColor: colour(name),
    categoryPercentage: 0.95,
    maxBarThickness: 48,
  }));
  const y = { stacked: true, ticks: { precision: 0, maxTicksLimit: 6 } };
  return drawChart(canvas, timeline, { type: "bar", datasets, y, tooltip: {}, alerts, onPick });
}

function drawShare(canvas, timeline, onPick) {
  const { bars } = timeline;
  const line = (label, value, style) => ({
    label, data: bars.map(value), borderWidth: 0, pointRadius: 0, cubicInterpolationMode: "monotone", ...style,
  });
  const drawn = (share, part) => (share.authors < FEWEST_AUTHORS ? null : share[part]);
  const red = colour("negative");
  const datasets = [
    line("negative", (bar) => drawn(bar.negative, "share"), {
      borderColor: red, backgroundColor: red, borderWidth: 2, pointRadius: 2,
    }),
    line("95% interval", (bar) => drawn(bar.negative, "high"), { backgroundColor: `${red}30`, fill: "+1" }),
    line("", (bar) => drawn(bar.negative, "low")),
  ];
  if (periods.length) {
    const style = { borderColor: colour("quiet"), backgroundColor: "transparent", borderWidth: 1.5, borderDash: [4, 3] };
    datasets.push(line(`${periods.name.replace(/^(?=\D)/, "one ")} before`, (bar) => drawn(bar.earlier, "share"), style));
  }
  const label = ({ dataset, datasetIndex, dataIndex, raw }) =>
    `${dataset.label}: ${datasetIndex === 1 ? interval(bars[dataIndex].negative) : percent(raw)}`;
  const tooltip = { filter: (item) => item.dataset.label && item.raw !== null, callbacks: { label } };
  const y = { max: 1, ticks: { stepSize: 0.25, callback: percent } };
  return drawChart(canvas, timeline, { type: "line", datasets, y, tooltip, onPick });
}
