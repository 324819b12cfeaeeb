// The ranked list of events, with the latest alerts beside it.

const PAGE_SIZE = 20;
const SORTS = { rising: "Rising first", largest: "Largest first", newest: "Newest first" };

function eventRow(card, rank, status) {
  return h(
    "li.event",
    { "data-key": eventAddress(card.watch, card.id) },
    h("span.rank", rank),
    h("div.about", facts(...cardFacts(card, status)), eventLink(card, card.id)),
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
