// The list of all an event's stories.

async function storiesPage({ id, params }) {
  const path = `${eventPath(id)}/stories`;
  const [stories, { card }] = await Promise.all([
    source.get(path, params),
    source.get(eventPath(id), { watch: params.watch }),
  ]);
  const content = h(
    "div.narrow",
    h("p.facts", h("a", { href: eventAddress(params.watch, id) }, "← ", said(headline(card)))),
    h(
      "header.toolbar",
      h("h1", plural(stories.total, "story", "stories")),
      filters(
        choice(
          "domain",
          "Domain",
          [
            ["", "News and social"],
            ["news", "News"],
            ["social", "Social"],
          ],
          params.domain,
        ),
      ),
    ),
    h("ul.stories.all", stories.items.map(storyItem)),
    pager(path, stories, "Older stories"),
  );
  return { title: "Stories", content };
}
