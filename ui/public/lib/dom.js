// Builds elements. Data only ever becomes text nodes and properties, never markup.
import * as icons from "/vendor/icons.js";

const SVG = "http://www.w3.org/2000/svg";

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value || value === 0) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

// Attributes and children that are false, null or undefined are left out.
export const h = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS(SVG, tag), attributes, children);

const { createElement, ...shapes } = icons;

export const icon = (name) => createElement(shapes[name], { class: "icon", "aria-hidden": "true" });

export const fill = (element, ...children) => element.replaceChildren(...present(children));

export function queryString(params) {
  const given = Object.entries(params).filter(([, value]) => value != null);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const link = (page, params = {}) => `#/${page}${queryString(params)}`;

// Changes the address without showing its page anew.
export const remember = (page, params) => history.replaceState(null, "", link(page, params));

const FOCUSABLE = "a, button, summary, select, input, [tabindex]";

// An element whose show(data) draws it again only if the data differs, so that polling leaves
// selected text alone. Focus and scrolling stay where they were.
export function region(draw, attributes = {}) {
  const element = h("div", attributes);
  let shown;
  element.show = (data) => {
    const text = JSON.stringify(data) ?? "";
    if (text === shown) return;
    shown = text;
    const focused = [...element.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
    const offsets = [...element.querySelectorAll(".scroller")].map((part) => [
      part.scrollLeft,
      part.scrollTop,
    ]);
    fill(element, draw(data));
    element.querySelectorAll(".scroller").forEach((part, i) => {
      part.scrollTo(...(offsets[i] ?? [0, 0]));
    });
    element.querySelectorAll(FOCUSABLE)[focused]?.focus({ preventScroll: true });
  };
  return element;
}
