// How the tracker is doing.

// Metric, label, how to write it, and when it is a worry.
const FIGURES = [
  ["copmht_em_converged", "EM converged", (yes) => (yes ? "Yes" : "No"), (yes) => !yes],
  ["copmht_em_iterations", "EM iterations", number],
  ["copmht_em_log_likelihood", "Log-likelihood a story", number],
  ["copmht_domain_disagreement", "Domains disagree by", number],
  ["copmht_clutter_share", "Stories in no event", percent],
  ["copmht_consumer_lag_records", "Records waiting", number, (records) => records > 10000],
  [
    "copmht_watermark_delay_seconds",
    "Behind the clock",
    (seconds) => duration(Math.max(0, seconds)),
  ],
  ["copmht_feed_up", "Feeds that answer", percent, (share) => share < 1],
];

function figureTiles({ metrics, metrics_problem }) {
  if (metrics_problem) return h("p.warning", metrics_problem);
  if (!metrics) {
    return h(
      "p.hint",
      "Start ",
      h("code", "copmht serve"),
      " with ",
      h("code", "--metrics-url"),
      " to see convergence and lag here.",
    );
  }
  const tiles = FIGURES.filter(([name]) => name in metrics).map(([name, label, write, isWorry]) =>
    h(
      isWorry?.(metrics[name]) ? "div.worry" : "div",
      h("dt", label),
      h("dd", write(metrics[name])),
    ),
  );
  return tiles.length
    ? h("dl.tiles", tiles)
    : h("p.hint", "The tracker has not closed a step yet.");
}

const table = (headings, rows) =>
  h(
    "div.scroller",
    { tabindex: 0 },
    h(
      "table.plain",
      h(
        "tr",
        headings.map((text) => h("th", { scope: "col" }, text)),
      ),
      rows.map((row) =>
        h(
          "tr",
          row.map((cell) => h("td", cell)),
        ),
      ),
    ),
  );

const watchRow = (watch) => [
  said(watch.name || "(none)"),
  watch.time ? fullMoment(watch.time) : "–",
  `${number(watch.live_events)} of ${number(watch.events)}`,
  number(watch.finished),
  watch.finished ? percent(1 - watch.clutter / watch.finished) : "–",
  number(watch.rejected),
];

function rejectionRow({ story, file, line, topic, offset, reason }) {
  const origin = file
    ? `${file.split(/[\\/]/).pop()}, line ${line}`
    : topic && `${topic}, offset ${offset}`;
  return [said([story, origin].filter(Boolean).join(" · ")), said(reason)];
}

async function healthPage() {
  const health = await source.get("health");
  const { watches } = health.status;
  const content = h(
    "div.narrow",
    h("header.toolbar", h("h1", "Tracker health")),
    !source.isReport &&
      section(
        "The last advance",
        watches.length > 1 && "the worst of all watches",
        figureTiles(health),
      ),
    section(
      "Watches",
      null,
      watches.length
        ? table(
            [
              "Watch",
              "Tracked up to",
              "Live events",
              "Stories finished",
              "In an event",
              "Rejected",
            ],
            watches.map(watchRow),
          )
        : h("p.hint", "No results so far."),
    ),
    section(
      "Rejected input",
      health.rejections.length > 0 && "the latest",
      health.rejections.length
        ? table(["Story", "Reason"], health.rejections.map(rejectionRow))
        : h("p.hint", "Nothing has been rejected."),
    ),
  );
  return { title: "Health", content };
}
