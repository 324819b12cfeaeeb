// Where the page gets its data: from the API, or from inside a report, which answers alike.

class Refusal extends Error {} // the server answered, and said no

const server = {
  isReport: false,
  listsStories: true,
  picture: (address) => address,
  outlines: async () => (await fetch("outlines.json")).json(),
  async get(path, params = {}) {
    const signal = AbortSignal.timeout(30000);
    const reply = await fetch(`api/${path}${queryString(params)}`, { signal });
    if (reply.status === 401) location.reload(); // which asks for the token
    if (reply.ok) return reply.json();
    throw reply.status < 500
      ? new Refusal((await reply.json()).error)
      : new Error(reply.statusText);
  },
};

const part = (name) => document.getElementById(name)?.textContent;

function unpacked(name) {
  const bytes = Uint8Array.from(atob(part(name)), (character) => character.charCodeAt(0));
  return new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")),
  ).json();
}

function reportSource({ cards, listsStories, terms, orders, survivors, alerts, health }) {
  function paged(items, params) {
    const start = Number(params.offset ?? 0);
    const end = start + Number(params.limit ?? 50);
    const next = end < items.length ? queryString({ ...params, offset: end }) : null;
    return { items: items.slice(start, end), total: items.length, next };
  }

  const having = (items, field, params) =>
    items.filter((item) => !params[field] || item[field] === params[field]);

  function events(params) {
    const words = (params.q ?? "")
      .normalize("NFKD")
      .replace(/[\u0300-\u036f]/g, "")
      .toLowerCase()
      .split(/\s+/);
    const found = (orders[params.sort] ?? orders.largest).filter(
      (n) =>
        ["all", cards[n].state].includes(params.state) &&
        (!params.watch || params.watch === cards[n].watch) &&
        words.every((word) => terms[n].includes(word)),
    );
    return paged(
      found.map((n) => cards[n]),
      params,
    );
  }

  function event(watch, asked) {
    const id = survivors.find((merge) => merge[0] === watch && merge[1] === asked)?.[2] ?? asked;
    const n = cards.findIndex((card) => card.watch === watch && card.id === id);
    if (n < 0) throw new Refusal(`This report has no event “${asked}”.`);
    return unpacked(`event-${n}`);
  }

  return {
    isReport: true,
    listsStories,
    picture: (address) =>
      address.startsWith("https:")
        ? address
        : part(address) && `data:image/jpeg;base64,${part(address)}`,
    outlines: () => unpacked("outlines"),
    async get(path, params = {}) {
      const [kind, id, detail] = path.split("/");
      if (id) {
        const answers = await event(params.watch ?? "default", decodeURIComponent(id));
        if (detail !== "stories") return answers[detail ?? "event"];
        return paged(having(answers.stories, "domain", params), params);
      }
      if (kind === "events") return events(params);
      if (kind === "alerts") return paged(having(alerts, "watch", params), params);
      return kind === "health" ? health : health.status;
    },
  };
}

const source = part("report") ? reportSource(JSON.parse(part("report"))) : server;
