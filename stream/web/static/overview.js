// The ranked list of events, with the latest alerts beside it.

const PAGE_SIZE = 20;
const STATES = { live: "Live", dormant: "Dormant", ended: "Ended", all: "All states" };
const SORTS = { rising: "Rising first", largest: "Largest first", newest: "Newest first" };
const TRENDS = { rising: "Rising", steady: "Steady", falling: "Slowing", quiet: "Quiet" };

function trendBadge(card) {
  if (card.state !== "live") return h("span.badge", STATES[card.state]);
  const title = `${plural(card.recent, "story", "stories")} in the last ${duration(card.recent_seconds)}, and ${number(card.earlier)} in those before`;
  return h(`span.badge.${card.trend}`, { title }, TRENDS[card.trend]);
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

function eventRow(card, rank, status) {
  return h(
    "li.event",
    { "data-key": eventAddress(card.watch, card.id) },
    h("span.rank", rank),
    h(
      "div.about",
      facts(
        trendBadge(card),
        card.place && placeName(card.place),
        status.watches.length > 1 && said(card.watch),
        `since ${moment(card.born)}`,
      ),
      h(
        "h2",
        { dir: "auto" },
        h("a.item", { href: eventAddress(card.watch, card.id) }, headline(card)),
      ),
      keywordList(card.keywords.slice(0, 6)),
    ),
    h("div.cover", picture(card.picture)),
    h("div.activity", sparkline(card.sparkline), domainCounts(card)),
  );
}

function noEvents(query, status) {
  const everything = h(
    "a",
    { href: address("", { q: query.q, state: "all" }) },
    "Look in all states and watches",
  );
  if (sum(status.watches.map((watch) => watch.events))) {
    const narrowed = query.state !== "all" || query.watch;
    const heading = query.q
      ? ["No event matches “", said(query.q), "”"]
      : "No event fits these filters";
    return notice(
      heading,
      narrowed ? everything : "Search looks in titles and keywords. Try fewer words.",
    );
  }
  if (!status.caught_up)
    return notice("Reading the results", "Events appear here as they are read.");
  if (status.watches.length || source.isReport) {
    return notice(
      source.isReport ? "No events were found" : "No events yet",
      "An event is born when several independent stories tell of the same thing.",
    );
  }
  return notice(
    "Waiting for the first stories",
    "They appear when the tracker closes its first step. Is anything feeding this log, such as ",
    h("code", "copmht watch"),
    " or ",
    h("code", "copmht produce"),
    " with ",
    h("code", "copmht consume"),
    "?",
  );
}

async function overviewPage({ params }, status) {
  const usual = source.isReport
    ? { state: "all", sort: "largest" }
    : { state: "live", sort: "rising" };
  const query = { ...usual, limit: PAGE_SIZE, ...params };
  const [events, alerts] = await Promise.all([
    source.get("events", query),
    source.get("alerts", { watch: query.watch, limit: 7 }),
  ]);
  const first = Number(query.offset ?? 0) + 1;
  const kind = query.state === "all" ? "event" : `${query.state} event`;
  const content = h(
    "div.overview",
    h(
      "div",
      h(
        "header.toolbar",
        h("h1", plural(events.total, kind)),
        filters(
          h("input", {
            type: "search",
            name: "q",
            value: query.q,
            maxlength: 200,
            placeholder: "Search events",
            "aria-label": "Search events",
            autocomplete: "off",
          }),
          watchChoice(status, query.watch),
          choice("state", "State", Object.entries(STATES), query.state),
          choice("sort", "Order", Object.entries(SORTS), query.sort),
        ),
      ),
      events.items.length
        ? h(
            "ol.events",
            events.items.map((card, n) => eventRow(card, first + n, status)),
          )
        : noEvents(query, status),
      pager("", events, "More events"),
    ),
    h(
      "aside",
      section(
        "Latest alerts",
        alerts.next &&
          h(
            "a",
            { href: address("alerts", { watch: query.watch }) },
            `all ${number(alerts.total)}`,
          ),
        alerts.items.length
          ? h("ol.alerts.brief", alerts.items.map(briefAlert))
          : h("p.hint", "None so far."),
      ),
    ),
  );
  return { title: "Events", content };
}
