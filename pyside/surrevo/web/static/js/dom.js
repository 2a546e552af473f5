// Building elements. Strings become text nodes, so users' text is never parsed as HTML.

export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Returns the value of a `<script type="application/json">` element. */
export function readJsonElement(id) {
  return JSON.parse(document.getElementById(id).textContent);
}
