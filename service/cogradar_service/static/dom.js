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

/** One child for each key, in order. A child outlives redraws, so a click, a drag or the focus is not lost. */
export function childrenFor(parent, keys, create) {
  const existing = new Map([...parent.children].map((child) => [child.key, child]));
  for (const [key, child] of existing) if (!keys.includes(key)) child.remove();
  return keys.map((key, place) => {
    const child = existing.get(key) ?? Object.assign(create(key), { key });
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place] ?? null);
    return child;
  });
}

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
