// Makes a node read as a fresh one does, and touches only what differs. So focus, scrolling, an
// open <details> and a loaded picture or PDF all stay. An element with an id stands only for the
// element with that id.

const kind = (node) => `${node.nodeName}#${node.id ?? ""}`;

export function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.data = fresh.data);
  if (node.nodeName === "IFRAME") return node.replaceWith(fresh); // or it would not draw again
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  patchChildren(node, [...fresh.childNodes]);
}

// Nothing is ever moved, since that would reload a frame and drop the focus.
function patchChildren(parent, children) {
  const wanted = new Set(children.map(kind));
  for (const child of [...parent.childNodes]) if (!wanted.has(kind(child))) child.remove();
  let next = parent.firstChild;
  for (const child of children) {
    let match = next;
    while (child.id && match && kind(match) !== kind(child)) match = match.nextSibling;
    if (match && kind(match) === kind(child)) {
      while (next !== match) {
        next = next.nextSibling;
        next.previousSibling.remove();
      }
      next = match.nextSibling;
      patch(match, child);
    } else parent.insertBefore(child, next);
  }
  while (next?.nextSibling) next.nextSibling.remove();
  next?.remove();
}
