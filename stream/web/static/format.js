// Words, numbers and addresses as the page writes them.

const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 });
const percent = (share) => `${Math.round(100 * share)}%`;
const plural = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);

function dateFormat(options) {
  const format = new Intl.DateTimeFormat("en-GB", options);
  return (time) => format.format(new Date(time));
}
const clock = dateFormat({ hour: "2-digit", minute: "2-digit" });
const dayAndMonth = dateFormat({ day: "numeric", month: "short" });
const date = dateFormat({ day: "numeric", month: "short", year: "numeric" });
let presentYear; // that of the newest result, which goes without saying
const day = (time) => (new Date(time).getFullYear() === presentYear ? dayAndMonth : date)(time);
const moment = (time) => `${day(time)}, ${clock(time)}`;
const fullMoment = (time) => `${date(time)}, ${clock(time)}`;

function span(start, end) {
  if (date(start) === date(end)) return `${moment(start)}–${clock(end)}`;
  const long = new Date(end) - new Date(start) > 7 * 86400e3;
  return long ? `${day(start)} – ${day(end)}` : `${moment(start)} – ${moment(end)}`;
}

function duration(seconds) {
  const units = [
    [86400, "day"],
    [3600, "hour"],
    [60, "minute"],
  ];
  const [size, unit] = units.find(([size]) => seconds >= size) ?? [1, "second"];
  return plural(Math.round((10 * seconds) / size) / 10, unit);
}

function queryString(params) {
  const given = Object.entries(params).filter(([, value]) => isShown(value) && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

const address = (path, params = {}) => `#/${path}${queryString(params)}`;
const eventPath = (id) => `events/${encodeURIComponent(id)}`;
const eventAddress = (watch, id) => address(eventPath(id), { watch });
const headline = (event) =>
  event.name || event.title || event.keywords.join(", ") || "Untitled event";

const placeName = (spot) => spot.name ?? `${spot.lat.toFixed(1)}°, ${spot.lon.toFixed(1)}°`;
