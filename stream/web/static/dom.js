// Builds the page from nodes, never from markup: whatever a story says stays text.

const SVG_TAGS = new Set(["svg", "g", "path", "rect", "circle", "line", "text", "title", "use"]);

/** h("a.big", {href}, children...). Attributes that start with "--" are CSS variables. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) node.style.setProperty(name, value);
    else if (isShown(value)) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(isShown));
  return node;
}

const isShown = (value) => value !== null && value !== undefined && value !== false;

/** Makes `parent` hold `nodes`, changing only what differs, so that focus and selection last. */
function patch(parent, nodes) {
  const wanted = [nodes].flat(Infinity).filter(isShown);
  const keyed = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  wanted.forEach((node, position) => {
    const here = parent.childNodes[position] ?? null;
    const key = node.dataset?.key;
    const old = key === undefined ? here : keyed.get(key);
    const fits = old?.nodeName === node.nodeName && old.dataset?.key === key;
    if (fits) update(old, node);
    if (!fits || old !== here) parent.insertBefore(fits ? old : node, here);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function update(old, node) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (old.data !== node.data) old.data = node.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!node.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style")
      old.style.cssText = value; // the page's policy forbids the attribute
    else old.setAttribute(name, value);
  }
  const value = node.value;
  patch(old, [...node.childNodes]);
  if (old.matches("input, select") && old !== document.activeElement) old.value = value;
}

/** Text from a story, in its own writing direction. */
const said = (text) => h("bdi", text);

/** The API has already dropped every address that is not http(s). */
const linked = (url, ...content) =>
  url ? h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, content) : content;

const brokenPictures = new Set();

function picture(address, caption = "") {
  const src = address && source.picture(address);
  if (!src || brokenPictures.has(src)) return null;
  return h("img", { src, alt: caption, title: caption || null, loading: "lazy" });
}
