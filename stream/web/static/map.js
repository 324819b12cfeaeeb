// An event's places and path, on outlines that come with the program: no tile server is asked.

const MAP = { width: 440, height: 330, fewestDegrees: 7 };
// A country or a region is known only by its middle, which is not where anything happened.
const AREA_DEGREES = { country: 36, region: 14 };
const isArea = (spot) => spot.kind in AREA_DEGREES;
const mercator = (lat) =>
  (-180 / Math.PI) * Math.asinh(Math.tan((Math.max(-82, Math.min(82, lat)) * Math.PI) / 180));

let loadedRings;

/** Every country's rings in Mercator degrees, each with its bounds. */
async function worldRings() {
  if (loadedRings) return loadedRings;
  const { units, rings } = await source.outlines();
  return (loadedRings = rings.map((steps) => {
    const [xs, ys] = [[], []];
    for (let n = 0, lon = 0, lat = 0; n < steps.length; n += 2) {
      xs.push((lon += steps[n]) / units);
      ys.push(mercator((lat += steps[n + 1]) / units));
    }
    return {
      xs,
      ys,
      west: Math.min(...xs),
      east: Math.max(...xs),
      top: Math.min(...ys),
      bottom: Math.max(...ys),
    };
  }));
}

/** Fits the spots in, the short way round the globe. */
function frame(spots) {
  const near = (lon) => lon - 360 * Math.round((lon - spots[0].lon) / 360);
  const middleAndSize = (values) => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return [(low + high) / 2, high - low];
  };
  const [x, wide] = middleAndSize(spots.map((spot) => near(spot.lon)));
  const [y, tall] = middleAndSize(spots.map((spot) => mercator(spot.lat)));
  const degrees = Math.max(
    ...spots.map((spot) => AREA_DEGREES[spot.kind] ?? MAP.fewestDegrees),
    1.45 * tall,
    (1.7 * wide * MAP.height) / MAP.width,
  );
  const scale = MAP.height / degrees;
  const toX = (lon) => MAP.width / 2 + (lon - x) * scale;
  const toY = (mercatorY) => MAP.height / 2 + (mercatorY - y) * scale;
  return { toX, toY, point: (spot) => [toX(near(spot.lon)), toY(mercator(spot.lat))] };
}

function land(rings, { toX, toY }) {
  const visible = [-360, 0, 360].flatMap((turn) =>
    rings
      .filter(
        (r) =>
          toX(r.east + turn) > 0 &&
          toX(r.west + turn) < MAP.width &&
          toY(r.bottom) > 0 &&
          toY(r.top) < MAP.height,
      )
      .map(
        (r) =>
          `M${r.xs.map((x, n) => `${toX(x + turn).toFixed(1)},${toY(r.ys[n]).toFixed(1)}`).join(" ")}Z`,
      ),
  );
  return visible.map((d) => h("path.land", { d }));
}

/** Places each label beside its point where there is room, and drops it where there is none. */
function labeller(markers) {
  const taken = markers.map(([x, y]) => [x - 9, y - 9, x + 9, y + 9]);
  const isFree = ([left, top, right, bottom]) =>
    left > 2 &&
    top > 2 &&
    right < MAP.width - 2 &&
    bottom < MAP.height - 2 &&
    taken.every((box) => right < box[0] || left > box[2] || bottom < box[1] || top > box[3]);
  const written = new Set();
  return (kind, name, [x, y], gap) => {
    const text = name.split(",")[0];
    const width = 6.8 * text.length;
    const boxes = [x + gap, x - gap - width].map((left) => [left, y - 7, left + width, y + 7]);
    const side = boxes.findIndex(isFree);
    if (side < 0 || written.has(text) || text.startsWith("near ")) return null;
    taken.push(boxes[side]);
    written.add(text);
    return h(
      `text.${kind}`,
      { x: side ? x - gap : x + gap, y: y + 4, "text-anchor": side ? "end" : "start" },
      text,
    );
  };
}

function mapFigure(rings, { geotags, named, landmarks }, periods) {
  const stops = periods.flatMap(({ place }, n) =>
    place && !isArea(place) ? [{ ...place, period: n + 1 }] : [],
  );
  if (!(stops.length + named.length + geotags.length))
    return h("p.hint", "No geotags, and no place that enough sources name.");
  const view = frame([...stops, ...named, ...(stops.length ? [] : geotags)]);
  // Periods that would overlap on the map share the first one's marker.
  const markers = [];
  const route = stops.map((stop) => {
    const point = view.point(stop);
    let marker = markers.find((m) => Math.hypot(m.point[0] - point[0], m.point[1] - point[1]) < 19);
    if (!marker) markers.push((marker = { ...stop, point, periods: [] }));
    marker.periods.push(stop.period);
    return marker.point;
  });
  const label = labeller(markers.map((marker) => marker.point));
  const dot = (kind, [cx, cy], r, title) =>
    h(`circle.${kind}`, { cx, cy, r }, title && h("title", title));
  const mostNamed = Math.max(...named.map((spot) => spot.stories));
  const itinerary = markers.map(placeName).join(", then ") || named.map(placeName).join("; ");
  const labels = [
    markers.map((marker) => marker.name && label("stop", marker.name, marker.point, 13)),
    named.map((spot) => label("stop", spot.name, view.point(spot), 11)),
  ];
  return h(
    "figure.map",
    h(
      "svg",
      { viewBox: `0 0 ${MAP.width} ${MAP.height}`, role: "img", "aria-label": `Map: ${itinerary}` },
      h("g", land(rings, view)),
      h(
        "g",
        landmarks.map((town) => {
          const text = label("town", town.name, view.point(town), 5);
          return text && [dot("town", view.point(town), 1.6), text];
        }),
      ),
      h(
        "g",
        named.map((spot) =>
          dot("named", view.point(spot), 5 + 13 * Math.sqrt(spot.stories / mostNamed), spot.name),
        ),
      ),
      h(
        "g",
        geotags.map((spot) => dot("geotag", view.point(spot), 2.4)),
      ),
      markers.length > 1 && h("path.route", { d: `M${route.join(" ")}` }),
      h(
        "g",
        markers.map(({ point: [x, y], periods, ...spot }) =>
          h(
            "g.marker",
            h("title", `${placeName(spot)}: period ${periods.join(", ")}`),
            dot("stop", [x, y], markers.length > 1 ? 9 : 5),
            markers.length > 1 && h("text", { x, y: y + 3.8 }, periods[0]),
          ),
        ),
      ),
      h("g", labels),
    ),
    h(
      "figcaption",
      markers.length > 1 && h("span.key.stop", "path, by period"),
      geotags.length > 0 && h("span.key.geotag", "geotags"),
      named.length > 0 && h("span.key.named", "named by several sources"),
    ),
  );
}
