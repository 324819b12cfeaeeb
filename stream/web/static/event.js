// One event: its volume, path, timeline, keywords and topics.

const CHANGES = {
  born: "First found",
  split: "Split off from",
  absorbed: "Took in",
  dormant: "Fell dormant",
  revived: "Revived",
  ended: "Ended",
};

function periodItem(period, n) {
  const photos = period.photos.map((photo) => {
    const image = picture(photo.picture, photo.caption);
    return image && h("li", linked(photo.url, image));
  });
  return h(
    "li.period",
    h("span.step", n + 1),
    h(
      "header",
      h("h3.item", { tabindex: -1 }, span(period.start, period.end)),
      facts(period.place && placeName(period.place), domainCounts(period)),
    ),
    keywordList(period.keywords, period.new_keywords),
    photos.some(Boolean) && h("ul.photos", photos),
    h("ul.stories", period.stories.map(storyItem)),
  );
}

// Topics take a moment to fit, so the page does not wait for them, nor ask at every change.
let fitted = {};

function topicList(card) {
  const key = eventAddress(card.watch, card.id);
  const size = card.news + card.social;
  if (fitted.key !== key || (!fitted.asking && size > 1.2 * fitted.size)) {
    const mine = (fitted = {
      key,
      size,
      asking: true,
      topics: fitted.key === key ? fitted.topics : undefined,
    });
    source
      .get(`${eventPath(card.id)}/topics`, { watch: card.watch })
      .then((topics) => Object.assign(mine, { topics, asking: false }))
      .then(refresh, () => Object.assign(mine, { size: -1, asking: false }));
  }
  if (fitted.topics === undefined) return h("p.hint", "Working them out…");
  if (fitted.topics === null)
    return h("p.hint", "A report has topics for its largest events only.");
  if (!fitted.topics.length) return h("p.hint", "Too few words so far.");
  const item = (topic) =>
    h(
      "li",
      { "--share": percent(topic.share) },
      h("b", percent(topic.share)),
      h(
        "span",
        topic.words.map((word, n) => [n ? ", " : "", said(word)]),
      ),
    );
  return h("ol.topics", fitted.topics.map(item));
}

function historyItem({ change, other, other_title, time }, watch) {
  const name = other && (other_title ? ["“", said(other_title), "”"] : said(other));
  // An absorbed event has no page of its own.
  const link = name && change === "split" && h("a", { href: eventAddress(watch, other) }, name);
  return h("li", h("span", CHANGES[change], " ", link || name), h("span.hint", moment(time)));
}

async function eventPage({ id, params }, status) {
  const [event, rings] = await Promise.all([
    source.get(eventPath(id), { watch: params.watch }),
    worldRings(),
  ]);
  const { card, periods, map } = event;
  if (card.id !== id) {
    history.replaceState(null, "", address(eventPath(card.id), { watch: card.watch, merged: id }));
  }
  const merged = card.id === id ? params.merged : id;
  const allStories = h(
    "a",
    { href: address(`${eventPath(card.id)}/stories`, { watch: card.watch }) },
    "all stories",
  );
  const content = h(
    "article.detail",
    h(
      "header.title",
      h(
        "div",
        facts(...cardFacts(card, status), domainCounts(card)),
        h("h1", { dir: "auto" }, headline(card)),
        Boolean(card.name && card.title) && h("p.standfirst", said(card.title)),
        keywordList(card.keywords),
        merged && h("p.merged", "Event ", said(merged), " has merged into this one."),
      ),
      picture(card.picture),
    ),
    h(
      "div.volume-area",
      section(
        "Volume",
        `stories per ${duration(event.volume.bin_seconds).replace(/^1 /, "")}`,
        volumeChart(event.volume, periods),
      ),
    ),
    h(
      "div.side",
      section("Map", null, mapFigure(rings, map, periods)),
      event.keyword_trends.length > 0 &&
        section(
          "How its keywords changed",
          "bolder: more sources",
          keywordTable(event.keyword_trends, periods),
        ),
      section("Topics", "share of its words", topicList(card)),
      event.history.length > 0 &&
        section(
          "History",
          ["event ", said(card.id)],
          h(
            "ol.history",
            event.history.map((entry) => historyItem(entry, card.watch)),
          ),
        ),
    ),
    h(
      "div.timeline-area",
      section(
        "Timeline",
        facts(
          periods.some((period) => period.new_keywords.length) && "highlighted keywords are new",
          source.listsStories ? allStories : "leading stories only",
        ),
        periods.length
          ? h("ol.timeline", periods.map(periodItem))
          : h("p.hint", "This view holds no stories of this event."),
      ),
    ),
  );
  return { title: headline(card), content };
}
