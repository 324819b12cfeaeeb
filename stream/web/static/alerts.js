// The alert feed.

const REASONS = {
  new: "New event",
  surge: "Surging",
  corroborated: "Confirmed",
  watched: "Followed",
};

const reasonBadge = (alert) => h(`span.badge.${alert.reason}`, REASONS[alert.reason]);
const alertKey = (alert) => ({ "data-key": `${alert.watch} ${alert.id}` });

const briefAlert = (alert) =>
  h(
    "li",
    alertKey(alert),
    facts(reasonBadge(alert), moment(alert.time)),
    h("a", { href: eventAddress(alert.watch, alert.event), dir: "auto" }, headline(alert)),
  );

const fullAlert = (status) => (alert) =>
  h(
    "li",
    alertKey(alert),
    facts(
      reasonBadge(alert),
      moment(alert.time),
      alert.followed && said(alert.followed),
      ...whereabouts(alert, status),
      domainCounts(alert),
    ),
    eventLink(alert, alert.event),
    h("ul.stories", alert.examples.map(storyItem)),
  );

async function alertsPage({ params }, status) {
  const alerts = await source.get("alerts", params);
  const content = h(
    "div.narrow",
    h(
      "header.toolbar",
      h("h1", plural(alerts.total, "alert")),
      filters(watchChoice(status, params.watch)),
    ),
    alerts.items.length
      ? h("ol.alerts", alerts.items.map(fullAlert(status)))
      : notice(
          "No alerts",
          "One is raised when an event is new, surges, is confirmed by the other domain, or matches what you follow.",
        ),
    pager("alerts", alerts, "Older alerts"),
  );
  return { title: "Alerts", content };
}
