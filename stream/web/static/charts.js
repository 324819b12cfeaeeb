// Stories over time. News stands above the axis and social hangs below it, on one scale.

const binStart = (volume, bin) => Date.parse(volume.start) + bin * volume.bin_seconds * 1000;

/** Bars in a box of 1000 by 100 that is stretched to fit. */
function bars(volume, { fewestBins, describe }) {
  const [most, mostSocial] = [Math.max(...volume.news), Math.max(...volume.social)];
  const scale = 100 / Math.max(most + mostSocial, 1);
  const axis = most + mostSocial ? most * scale : 100;
  const width = 1000 / Math.max(volume.news.length, fewestBins);
  const label = `${number(sum(volume.news))} news and ${number(sum(volume.social))} social stories over time`;
  const bar = (kind, bin, y, height) =>
    height > 0 && h(`rect.${kind}`, { x: (bin + 0.1) * width, y, width: 0.8 * width, height });
  const drawing = h(
    "svg.bars",
    { viewBox: "0 0 1000 100", preserveAspectRatio: "none", role: "img", "aria-label": label },
    h("line", { x2: 1000, y1: axis, y2: axis }),
    volume.news.map((news, bin) => {
      const [up, down] = [news, volume.social[bin]].map((n) => n && Math.max(n * scale, 1));
      return h(
        "g",
        describe && [
          h("title", describe(bin)),
          h("rect.hover", { x: bin * width, width, height: 100 }),
        ],
        bar("news", bin, axis - up, up),
        bar("social", bin, axis, down),
      );
    }),
  );
  return { drawing, most, mostSocial };
}

const sparkline = (volume) => bars(volume, { fewestBins: 14 }).drawing;

function volumeChart(volume, periods) {
  // A multiple of three, so that the four ticks fall on the edges of bins.
  const bins = 3 * Math.ceil(Math.max(volume.news.length, 12) / 3);
  const [start, end] = [binStart(volume, 0), binStart(volume, bins)];
  const at = (time) =>
    `${Math.min(100, Math.max(0, (100 * (new Date(time) - start)) / (end - start)))}%`;
  const describe = (bin) =>
    `${span(binStart(volume, bin), binStart(volume, bin + 1))}: ` +
    `${number(volume.news[bin])} news, ${number(volume.social[bin])} social`;
  const { drawing, most, mostSocial } = bars(volume, { fewestBins: bins, describe });
  const tick = end - start > 5 * 86400e3 ? day : moment;
  return h(
    "figure.volume",
    h(
      "div.bands",
      { "aria-hidden": true },
      periods.map((period, n) =>
        h("span", { "--from": at(period.start), "--to": at(period.end) }, h("i", n + 1)),
      ),
    ),
    most > 0 && h("span.peak.news", `news, up to ${number(most)}`),
    drawing,
    mostSocial > 0 && h("span.peak.social", `social, up to ${number(mostSocial)}`),
    h(
      "div.ticks",
      [0, 1, 2, 3].map((n) => h("span", tick(binStart(volume, (n * bins) / 3)))),
    ),
  );
}

function keywordTable(trends, periods) {
  const most = Math.max(...trends.flatMap((trend) => trend.shares), 0.01);
  const cell = (share) =>
    h(
      "td",
      { "--strength": Math.sqrt(share / most), title: `Used by ${percent(share)} of sources` },
      h("span.unseen", percent(share)),
    );
  return h(
    "table.trends",
    h(
      "tr",
      h("td"),
      periods.map((period, n) =>
        h("th", { scope: "col", title: span(period.start, period.end) }, n + 1),
      ),
    ),
    trends.map((trend) =>
      h("tr", h("th", { scope: "row" }, said(trend.keyword)), trend.shares.map(cell)),
    ),
  );
}
