// The address says what is shown; this keeps it up to date, and listens to the reader.

const POLL_MS = 1500;
const main = document.querySelector("main");
const byId = (id) => document.getElementById(id);

function currentRoute() {
  const url = new URL(location.hash.replace(/^#\/*/, "/"), "http://route");
  const [, view, id, detail] = url.pathname.split("/");
  const params = Object.fromEntries(url.searchParams);
  return {
    path: url.pathname.slice(1),
    view: view || "events",
    id: id && decodeURIComponent(id),
    detail,
    params,
  };
}

function pageFor({ view, id, detail }) {
  if (view === "events" && id)
    return detail === "stories" && source.listsStories ? storiesPage : eventPage;
  const page = new Map([
    ["events", overviewPage],
    ["alerts", alertsPage],
    ["health", healthPage],
  ]).get(view);
  if (!page) throw new Refusal("There is no such page.");
  return page;
}

function showStatus(status) {
  const newest = status?.watches
    .map((watch) => watch.time ?? "")
    .sort()
    .pop();
  if (newest) presentYear = new Date(newest).getFullYear();
  const [kind, label, warning] = !status
    ? ["down", "Offline", "The server does not answer, so this may be out of date. Trying again…"]
    : status.problem
      ? [
          "down",
          "Stale",
          `The results cannot be read, so this may be out of date. ${status.problem}`,
        ]
      : [status.caught_up ? "up" : "behind", status.caught_up ? "Live" : "Catching up"];
  patch(byId("pulse"), [
    !source.isReport && h(`span.pulse.${kind}`, label),
    Boolean(newest) &&
      h("span.hint", { title: "The time of the newest result" }, `up to ${fullMoment(newest)}`),
  ]);
  patch(byId("banner"), warning && h("p.warning", warning));
}

let shown = {}; // the address and the index's revision that are on the screen
let latestCall = 0;

async function refresh({ onlyIfChanged = false } = {}) {
  const hash = location.hash;
  let call, page, status;
  try {
    status = await source.get("status");
    showStatus(status);
    const route = currentRoute();
    const revision = `${status.revision} ${status.caught_up}`;
    if (
      onlyIfChanged &&
      shown.hash === hash &&
      shown.revision === revision &&
      route.view !== "health"
    )
      return;
    call = ++latestCall;
    for (const link of document.querySelectorAll("nav a")) {
      link.setAttribute("aria-current", link.dataset.view === route.view ? "page" : "false");
    }
    page = { ...(await pageFor(route)(route, status)), revision };
  } catch (error) {
    const home = h("a", { href: "#/" }, "See all events");
    if (error instanceof Refusal || error instanceof URIError) {
      page = {
        title: "Not found",
        content: notice("Nothing here", said(error.message), " ", home),
      };
    } else {
      if (status) console.error(error);
      else showStatus(null);
      if (shown.hash === hash) return;
      page = {
        title: "Error",
        content: notice("This page cannot be loaded", "It appears as soon as the server answers."),
      };
    }
  }
  if (call && call !== latestCall) return;
  const focused = document.activeElement;
  patch(main, page.content);
  if (focused.isConnected && focused !== document.activeElement)
    focused.focus({ preventScroll: true });
  document.title = `${page.title} · ${byId("note")?.textContent ?? "copmht"}`;
  shown = { hash: location.hash, revision: page.revision };
}

let lastList = "#/";

async function navigate() {
  await refresh();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
}

function applyFilters({ target }) {
  const { path } = currentRoute();
  const params = {
    watch: currentRoute().params.watch,
    ...Object.fromEntries(new FormData(target.form)),
  };
  history.replaceState(null, "", address(path, params));
  refresh();
}

function onKey(press) {
  if (press.ctrlKey || press.metaKey || press.altKey) return;
  if (press.target.matches("input, select")) {
    if (press.key === "Enter" || press.key === "Escape") main.focus({ preventScroll: true });
    return;
  }
  const items = [...main.querySelectorAll(".item")];
  const move = (by) => items[Math.max(0, items.indexOf(document.activeElement) + by)]?.focus();
  const actions = {
    j: () => move(1),
    k: () => move(-1),
    "/": async () => {
      if (!main.querySelector("[name=q]")) {
        history.pushState(null, "", "#/");
        await navigate();
      }
      main.querySelector("[name=q]")?.select();
    },
    Escape: () => currentRoute().id && (location.hash = lastList),
  };
  if (!Object.hasOwn(actions, press.key)) return;
  press.preventDefault();
  actions[press.key]();
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("copmht-theme", theme);
}

function start() {
  addEventListener("hashchange", ({ oldURL }) => {
    const before = new URL(oldURL).hash || "#/";
    if (!before.startsWith("#/events/")) lastList = before;
    navigate();
  });
  addEventListener("keydown", onKey);
  main.addEventListener("input", applyFilters);
  main.addEventListener("submit", (submit) => submit.preventDefault());
  main.addEventListener(
    "error",
    ({ target }) => {
      brokenPictures.add(target.getAttribute("src"));
      refresh();
    },
    true,
  );
  byId("skip").addEventListener("click", () => main.focus());
  byId("theme").addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    setTheme((document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark");
  });
  poll();
  // Last, because a browser that blocks storage throws here.
  const chosen = localStorage.getItem("copmht-theme");
  if (chosen) setTheme(chosen);
}

async function poll() {
  if (!document.hidden || !("hash" in shown)) await refresh({ onlyIfChanged: true });
  if (!source.isReport) setTimeout(poll, POLL_MS);
}

start();
