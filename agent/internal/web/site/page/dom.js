// Every element is made here. A string only ever becomes a text node, so a device's text cannot become markup.

export const byId = id => document.getElementById(id);

const present = children => children.flat(Infinity).filter(child => child || child === 0);

// el('p.quiet', 'text', child) makes an element with classes and children. False, null and '' are left out.
export function el(kind, ...children) {
  const [tag, ...classes] = kind.split('.');
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...present(children));
  return node;
}

export function svg(kind, attributes, ...children) {
  const [tag, ...classes] = kind.split('.');
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}

export const titled = (node, title) => Object.assign(node, { title });

// fill gives a node new children, and leaves alone those that are the same, so that a selection survives an update.
export function fill(node, ...children) {
  const wanted = [...el('div', children).childNodes];
  wanted.forEach((child, i) => {
    const old = node.childNodes[i];
    if (!old) node.append(child);
    else if (old.isEqualNode(child)) return;
    else if (old.hasChildNodes() && old.cloneNode().isEqualNode(child.cloneNode())) fill(old, [...child.childNodes]);
    else old.replaceWith(child);
  });
  while (node.childNodes.length > wanted.length) node.lastChild.remove();
}
