// Finding elements, and changing them without disturbing whoever is typing in one.

/** @param {string} id @returns {any} */
export const byId = (id) => document.getElementById(id);

/** @param {string} selector @param {ParentNode} root @returns {any[]} */
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

/**
 * Like setting `innerHTML`, but an element that is still there keeps its focus and its caret.
 * @param {Element} parent @param {string} html
 */
export function morph(parent, html) {
  const template = Object.assign(document.createElement("template"), { innerHTML: html });
  morphChildren(parent, template.content);
}

/** @param {Node} parent @param {Node} model */
function morphChildren(parent, model) {
  const [olds, news] = [[...parent.childNodes], [...model.childNodes]];
  news.forEach((node, k) => {
    const old = olds[k];
    if (!old) parent.appendChild(node);
    else if (old.isEqualNode(node)) return;
    else if (old instanceof HTMLElement && node instanceof HTMLElement && old.tagName === node.tagName) {
      morphElement(old, node);
    } else old.replaceWith(node);
  });
  for (const old of olds.slice(news.length)) old.remove();
}

/** @param {HTMLElement} old @param {HTMLElement} model */
function morphElement(old, model) {
  const isTypedIn = old === document.activeElement && old.getAttribute("name") === model.getAttribute("name");
  const value = model.matches("input, select, textarea") && Reflect.get(model, "value");
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !model.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) old.setAttribute(name, value);
  morphChildren(old, model);
  if (value !== false && !isTypedIn) Reflect.set(old, "value", value);
}
