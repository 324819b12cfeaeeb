// What several pages show.

const STATES = { live: "Live", dormant: "Dormant", ended: "Ended", all: "All states" };
const TRENDS = { rising: "Rising", steady: "Steady", falling: "Slowing", quiet: "Quiet" };

const notice = (heading, ...advice) => h("div.notice", h("h2", heading), h("p", advice));

const section = (heading, hint, ...content) =>
  h("section", h("header.heading", h("h2", heading), hint && h("div.hint", hint)), content);

/** A line of small facts with dots between them. */
const facts = (...items) =>
  h(
    "p.facts",
    items.filter(Boolean).map((item) => h("span", item)),
  );

/** "Previous" is the browser's own back button. */
const pager = (path, page, label) =>
  page.next && h("p.pager", h("a.button", { href: `#/${path}${page.next}` }, label));

const keywordList = (words, fresh = []) =>
  h(
    "ul.keywords",
    { "aria-label": "Keywords" },
    words.map((word) =>
      fresh.includes(word)
        ? h("li.fresh", { title: "New in this period" }, said(word))
        : h("li", said(word)),
    ),
  );

/** A domain without stories is left out: many streams have only one. */
const domainCounts = (counts) =>
  counts.news + counts.social > 0 &&
  h(
    "span.counts",
    ["news", "social"]
      .filter((domain) => counts[domain])
      .map((domain) => h(`span.${domain}`, h("b", number(counts[domain])), ` ${domain}`)),
  );

function trendBadge(card) {
  if (card.state !== "live") return h("span.badge", STATES[card.state]);
  const title = `${plural(card.recent, "story", "stories")} in the last ${duration(card.recent_seconds)}, and ${number(card.earlier)} in those before`;
  return h(`span.badge.${card.trend}`, { title }, TRENDS[card.trend]);
}

/** The place and the watch of an event or an alert. */
const whereabouts = ({ place, watch }, status) => [
  place && placeName(place),
  status.watches.length > 1 && said(watch),
];

const cardFacts = (card, status) => [
  trendBadge(card),
  ...whereabouts(card, status),
  `found ${moment(card.born)}`,
  (card.state !== "live" || card.trend === "quiet") && `last story ${moment(card.last_story)}`,
];

/** How a list names an event, from its card or from an alert. */
const eventLink = (event, id) => [
  h("h2", { dir: "auto" }, h("a.item", { href: eventAddress(event.watch, id) }, headline(event))),
  keywordList(event.keywords.slice(0, 6)),
];

/** A story, or an alert's citation of one. The API leaves empty fields out. */
function storyItem({ title = "", text = "", ...story }) {
  const rest = title && !title.startsWith(text) && text.replace(title, "").trim();
  return h(
    `li.story.${story.domain}`,
    h("p.lead", { dir: "auto" }, linked(story.url, title || text || "A picture")),
    Boolean(rest) && h("p.excerpt", { dir: "auto" }, rest),
    facts(
      h("span.domain", story.domain),
      story.source && said(story.source),
      story.published && moment(story.published),
      story.copy && "a copy",
    ),
  );
}

const choice = (name, label, options, chosen) =>
  h(
    "select",
    { name, "aria-label": label },
    options.map(([value, text]) =>
      h("option", { value, selected: value === (chosen ?? "") }, text),
    ),
  );

function watchChoice(status, chosen) {
  const names = status.watches.map((watch) => watch.name).filter(Boolean);
  const options = [["", "All watches"], ...names.map((name) => [name, name])];
  return (names.length > 1 || Boolean(chosen)) && choice("watch", "Watch", options, chosen);
}

const filters = (...controls) =>
  h("form.filters", { role: "search", "data-key": "filters" }, controls);
