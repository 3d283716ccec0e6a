// Draws the report that is embedded in the page. Users' text enters the page only as text nodes.

const byId = (id) => document.getElementById(id);
const dialog = byId("posts");
const ALERTS_IN_VIEW = 6;
const ALERT_KINDS = { phrase: "New words", negative: "More negative", volume: "More posts" };
const CHANGES = {
  up: ["span.bad", "▲ worse"],
  down: ["span.good", "▼ better"],
  same: ["span.quiet", "none clear"],
  unknown: ["span.quiet", "too few"],
};
const alertsOf = (place) => report.alerts.filter((alert) => !place || alert.section === place);
let charts = [];

// An element such as "p.quiet". A child that is false or empty is left out.
function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat().filter(Boolean));
  return node;
}

const button = (kind, onclick, ...children) =>
  Object.assign(element(`button${kind}`, ...children), { type: "button", onclick });
const isolated = (text) => element("bdi", text);
const card = (title, hint, ...children) =>
  element("section", element("h2", title), hint && element("p.quiet", hint), ...children);

function withWidth(node, share) {
  node.style.width = `${share * 100}%`;
  return node;
}

// The posts behind a figure

function showPosts(title, total, examples, noun = "post") {
  const posts = examples.map((place) => report.posts[place]);
  const all = counted(total, noun);
  byId("posts-title").replaceChildren(...title);
  byId("posts-count").textContent = posts.length < total ? `A sample of ${posts.length}, from ${all}.` : `${all}.`;
  byId("posts-list").replaceChildren(...posts.map(postItem));
  dialog.showModal();
  dialog.scrollTop = 0;
}

function postItem([id, user, time, sentiment, text]) {
  const tone = { negative: ".bad", positive: ".good" }[sentiment] ?? "";
  const details = [user && isolated(user), time !== null && moment(time), isolated(id)].filter(Boolean);
  const words = text ? element("p", text) : element("p.quiet", "Its text is missing.");
  words.dir = "auto";
  const verdict = element(`span${tone}`, sentiment ?? "not judged");
  return element("li", words, element("p.quiet", verdict, details.flatMap((each) => [" · ", each])));
}

function showBar(section, timeline, place) {
  const { counts, examples } = timeline.bars[place];
  const total = counts[0] + counts[1] + counts[2];
  const mix = SENTIMENTS.map((name, at) => `${number(counts[at])} ${name}`).join(", ");
  if (!total) return;
  showPosts([isolated(section.name), `: ${barName(timeline, place)}`], total, examples.flat());
  byId("posts-count").append(` In all: ${mix}.`);
}

// The parts of the page

function headlines(section, place) {
  const tile = (title, value, detail, mark) =>
    element("section", element("h3", title), element("p", element("strong", value), mark), element("p.quiet", detail));
  const whole = section.mix.negative;
  const range = whole.posts ? `95% interval: ${interval(whole)}` : "";
  const read = () => showPosts([isolated(section.name), ": negative posts"], whole.hits, section.mix.examples[0]);
  const tiles = [
    tile("Posts", number(section.posts), `from ${counted(section.authors, "author")}`),
    tile("Negative", percent(whole.share), range, whole.hits && button(".link", read, "read")),
  ];
  if (section.periods) {
    const { latest, before, change } = section.periods;
    const mark = ["up", "down"].includes(change) && element(...CHANGES[change]);
    const detail = before.posts ? `${percent(before.share)} in the ${periods.name} before` : "no posts before";
    tiles.push(tile(`Negative, last ${periods.name}`, percent(latest.share), detail, mark));
  }
  if (periods) {
    const own = alertsOf(place);
    tiles.push(tile("Alerts", number(own.length), own.length ? `the latest on ${shortDay(own[0].time)}` : ""));
  }
  return element("div.tiles", tiles);
}

function answers(section) {
  const answer = ([question, words]) => element("div", element("h3", question), element("p", words));
  return element(section.answers.length === 3 ? "section.pair.answers.three" : "section.pair.answers", section.answers.map(answer));
}

function overTime(section, place) {
  if (!periods) return null;
  const chart = (title, hint, timeline, draw) => {
    const canvas = element("canvas");
    canvas.setAttribute("role", "img");
    canvas.setAttribute("aria-label", title);
    charts.push(() => draw(canvas, timeline, (bar) => showBar(section, timeline, bar), alertsOf(place)));
    return card(title, hint, element("div.chart", canvas));
  };
  const alerts = alertsOf(place).length ? " ▼ marks an alert." : "";
  const shade = periods.length ? `The shading is the last ${periods.name}. ` : "";
  return element(
    "div.pair",
    chart("Posts over time", `Click a bar to read its posts.${alerts}`, section.volume, drawVolume),
    chart("Share that is negative", `${shade}Click to read the posts.`, section.shares, drawShare),
  );
}

function sideBySide() {
  if (sections.length < 2) return null;
  const compares = periods?.length;
  const heads = [["", "Subject"], [".wide-only", "Posts"], ["", "Mix"], ["", "Negative"]];
  if (compares) heads.push([".wide-only", `Last ${periods.name}`], [".wide-only", "Before"], ["", "Change"]);
  const head = element("thead", element("tr", heads.map(([kind, name]) => element(`th${kind}`, name))));
  const rows = sections.slice(1).map((section, place) => subjectRow(section, place + 1));
  const hint = "Each bar has the negative, neutral and positive posts. Small figures are 95% intervals.";
  return card("Subjects side by side", hint, element("table", head, element("tbody", rows)));
}

function subjectRow(section, place) {
  const { counts, examples, negative } = section.mix;
  const parts = SENTIMENTS.map((name, at) => {
    const show = () => showPosts([isolated(section.name), `: ${name} posts`], counts[at], examples[at]);
    const part = Object.assign(button(`.${name}`, show), { title: `${number(counts[at])} ${name}` });
    return counts[at] && withWidth(part, counts[at] / negative.posts);
  });
  const share = (kind, each) =>
    element(`td.figure${kind}`, percent(each.share), " ", element("span.quiet.wide-only", interval(each)));
  return element(
    "tr",
    element("th", button(".clipped", () => choose(place), isolated(section.name))),
    element("td.figure.wide-only", number(section.posts)),
    element("td.mix", element("div.track", parts)),
    share("", negative),
    section.periods && [
      share(".wide-only", section.periods.latest),
      share(".wide-only", section.periods.before),
      element("td.figure", element(...CHANGES[section.periods.change])),
    ],
  );
}

function groups(title, hint, list, tone = "") {
  if (!list.length) return null;
  const row = (group) => {
    const { change, before, latest } = group.periods ?? {};
    const mark = { up: "▲", down: "▼" }[change];
    const style = tone ? { up: "bad", down: "good" }[change] : "quiet";
    const moved = mark && element(`span.${style}`, ` ${mark} ${percent(before.share)} → ${percent(latest.share)}${tone && " of posts"}`);
    return button(
      ".row",
      () => showPosts([isolated(group.name)], group.posts, group.examples),
      element("span", isolated(group.name), moved),
      element("span.figure", element("span.quiet", `${number(group.posts)} · `), percent(group.share)),
      element("span.track", withWidth(element(`span${tone}`), group.share / list[0].share)),
      group.quote && element("span.quote.quiet", "“", isolated(group.quote), "”"),
    );
  };
  const moves = list.some((group) => ["up", "down"].includes(group.periods?.change));
  return card(title, hint + (moves ? ` Arrows mark a clear change in the last ${periods.name}.` : ""), list.map(row));
}

function alerts(place) {
  if (!periods) return null;
  const row = (alert) =>
    button(
      ".row.alert",
      () => showPosts([alert.summary], alert.posts, alert.examples),
      element("span.quiet", `${shortDay(alert.time)}, ${clock(alert.time)}`, element("div.bad", ALERT_KINDS[alert.kind])),
      element("span", alert.summary),
    );
  const rows = alertsOf(place).map(row);
  const rest = rows.splice(ALERTS_IN_VIEW);
  const more = rest.length && element("details", element("summary", counted(rest.length, "earlier alert")), rest);
  const hint = rows.length
    ? "Moments that were unusual for the subject, the latest first."
    : "There were none. An alert takes at least five authors, and earlier posts to compare them with.";
  return card("Alerts", hint, rows, more);
}

function phrases(section) {
  const row = (phrase) =>
    button(
      ".row",
      () => showPosts(["“", isolated(phrase.name), "”"], phrase.posts, phrase.examples, "author"),
      isolated(phrase.name),
      element("span.figure.quiet", `${number(phrase.posts)} people`),
    );
  const hint = "Far more common in the last 24 hours than in the 24 before. Copies of a text count once.";
  return section.phrases.length && card("Rising words", hint, section.phrases.map(row));
}

function users(section) {
  if (!section.users.length) return null;
  const row = (user) =>
    button(
      ".row",
      () => showPosts([isolated(user.name), ": negative posts"], user.negative, user.examples),
      element("span.clipped", isolated(user.name)),
      element(
        "span.figure.quiet",
        `${number(user.negative)} of ${counted(user.posts, "post")} negative`,
        user.influence && ` · influence ${user.influence.toFixed(1)}`,
      ),
    );
  const hint =
    section.users[0].influence === null
      ? "Those who complain most. There are no links between users, so their influence is unknown."
      : "The most influential first. The average user has an influence of 1.";
  return card("Unhappy users who matter most", hint, section.users.map(row));
}

function notes() {
  const items = report.notes.map((note) => element("li", note));
  return items.length && card("What is missing", "", element("ul.notes", items));
}

// The whole page

function body(place) {
  const section = sections[place];
  if (!section) return [card("There are no posts", "Once there are some, this page will say what they show."), notes()];
  const shares = "Shares of the negative posts.";
  const columns = [
    [
      groups("Complaints by category", shares, section.categories, ".negative"),
      groups("What the complaints are about", `${shares} Some fit no topic.`, section.topics, ".negative"),
    ],
    [phrases(section), groups("Emotions", "Each post's strongest emotion.", section.emotions), users(section)],
  ];
  return [
    headlines(section, place),
    answers(section),
    overTime(section, place),
    !place && sideBySide(),
    alerts(place),
    element("div.pair", columns.map((cards) => cards.some(Boolean) && element("div.column", cards))),
    notes(),
  ];
}

// The address holds the subject's name, since the order of subjects may change between reloads.
function choose(place) {
  history.replaceState(null, "", `#${place ? encodeURIComponent(sections[place].name) : ""}`);
  draw(place);
  scrollTo(0, 0);
}

function chosen() {
  return Math.max(sections.findIndex((each) => location.hash === `#${encodeURIComponent(each.name)}`), 0);
}

function draw(place) {
  charts.forEach((chart) => chart.destroy());
  charts = [];
  [...byId("subjects").children].forEach((tab, at) => tab.setAttribute("aria-current", at === place));
  byId("title").replaceChildren("Sentiment report", ...(place ? [": ", isolated(sections[place].name)] : []));
  byId("main").replaceChildren(...body(place).filter(Boolean));
  charts = charts.map((start) => start());
}

if (sections.length > 1) {
  byId("subjects").append(...sections.map((each, at) => button(".clipped", () => choose(at), isolated(each.name))));
}
if (sections.length) {
  const span = periods ? `, from ${moment(periods.first)} to ${moment(periods.end - 1)} UTC` : "";
  byId("scope").textContent = `${counted(sections[0].posts, "post")} in all${span}. Click any bar or row to read its posts.`;
}
byId("made").textContent = `Made by Moodwire on ${moment(report.made)} UTC.`;
onhashchange = () => draw(chosen());
byId("close").onclick = () => dialog.close();
dialog.onclick = (event) => event.target === dialog && dialog.close();
matchMedia("(prefers-color-scheme: dark)").onchange = () => draw(chosen());
draw(chosen());
if (report.reload_seconds) {
  setInterval(() => document.hidden || dialog.open || location.reload(), report.reload_seconds * 1000);
}
