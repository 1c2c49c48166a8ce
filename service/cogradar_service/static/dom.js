// Everything is built from nodes and text, never from markup, so a name can only ever be text.

export const byId = (id) => document.getElementById(id);

export function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Rebuilds a list only if it has changed, since that would close it under the user's hand. */
export function setOptions(select, names, chosen) {
  if ([...select.options].map((option) => option.value).join("\n") !== names.join("\n")) {
    select.replaceChildren(...names.map((name) => new Option(name, name)));
  }
  if (select.value !== chosen) select.value = chosen;
}

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
export const radians = (degrees) => (degrees * Math.PI) / 180;

/** The same bearing, as a number in the field of view's own range. */
export function wrap(azimuth, [left, right]) {
  const start = (left + right) / 2 - 180;
  return ((((azimuth - start) % 360) + 360) % 360) + start;
}
