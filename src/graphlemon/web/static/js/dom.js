// Describes elements, and patches the page to match. A string only ever becomes a text node.
// Elements outlive a redraw, so focus, selection, scrolling and half-typed answers do too.

const SVG = "http://www.w3.org/2000/svg";

// This is a class, so that no JSON from a run can pass for an element.
class Described {
  constructor(tag, props, children) {
    Object.assign(this, { tag, props, children });
  }
}

/** `h("a.card.wide", {href}, ...children)`. The attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const props = rest[0]?.constructor === Object ? { ...rest.shift() } : {};
  props.class = [...classes, props.class].filter(Boolean).join(" ") || undefined;
  return new Described(tag || "div", props, tidy(rest));
}

export function render(parent, ...children) {
  patchChildren(parent, tidy(children));
}

function tidy(children) {
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "")
    .map((child) => (child instanceof Described ? child : String(child)));
}

function identity(wanted) {
  return wanted.tag ? `${wanted.tag} ${wanted.props.key ?? wanted.props.class?.split(" ")[0]}` : "";
}

function patchChildren(parent, children) {
  const spare = new Map();
  for (const node of parent.childNodes) {
    if (!spare.has(node.identity)) spare.set(node.identity, []);
    spare.get(node.identity).push(node);
  }
  const nodes = children.map(
    (child) => spare.get(identity(child))?.shift() ?? create(parent, child),
  );
  for (const unused of spare.values()) unused.forEach((node) => node.remove());
  let next = parent.firstChild;
  nodes.forEach((node, index) => {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    patch(node, children[index]);
  });
}

function create(parent, wanted) {
  let node;
  if (!wanted.tag) node = document.createTextNode("");
  else if (wanted.tag === "svg" || parent.namespaceURI === SVG)
    node = document.createElementNS(SVG, wanted.tag);
  else node = document.createElement(wanted.tag);
  return Object.assign(node, { identity: identity(wanted) });
}

function patch(node, wanted) {
  if (!wanted.tag) {
    if (node.data !== wanted) node.data = wanted;
    return;
  }
  const [before, fresh] = [node.props ?? {}, !node.props];
  const { key, ready, pinned, ...props } = wanted.props;
  for (const name of Object.keys({ ...before, ...props })) {
    if (before[name] !== props[name]) set(node, name, props[name]);
  }
  node.props = props;
  // A pinned element follows its growing end, until the reader scrolls away from it.
  const atEnd = pinned && node.scrollHeight - node.scrollTop - node.clientHeight < 40;
  patchChildren(node, wanted.children);
  if (atEnd) node.scrollTop = node.scrollHeight;
  if (fresh && ready) queueMicrotask(() => ready(node));
}

function set(node, name, value) {
  if (name.startsWith("on")) node[name] = value;
  else if (name === "style")
    node.style.cssText = value ?? ""; // The policy forbids the attribute.
  else if (value == null || value === false) node.removeAttribute(name);
  else node.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
}
