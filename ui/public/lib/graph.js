// A directed graph of elements, laid out from left to right, that can be zoomed and scrolled.
import { graphlib, layout } from "/vendor/layout.js";
import { fill, h, svg } from "./dom.js";
import { button } from "./widgets.js";

const MARGIN = 20;
const SMALLEST_FIT = 0.6;
const NODE_HEIGHT = 84;

export const widthFor = (label) => Math.min(Math.max(52 + label.length * 7.6, 190), 300);

function arrange(nodes, edges) {
  const graph = new graphlib.Graph();
  graph.setGraph({ rankdir: "LR", nodesep: 20, ranksep: 40, marginx: MARGIN, marginy: MARGIN });
  const keys = new Map(nodes.map((node, i) => [node.id, String(i)]));
  for (const { id, width, height } of nodes) graph.setNode(keys.get(id), { width, height });
  for (const { from, to } of edges) graph.setEdge(keys.get(from), keys.get(to), {});
  layout(graph);
  return {
    ...graph.graph(),
    box: (id) => graph.node(keys.get(id)),
    // Only those points matter where an edge passes between the nodes of a column.
    bends: ({ from, to }) =>
      graph
        .edge(keys.get(from), keys.get(to))
        .points.slice(1, -1)
        .filter((_, i) => i % 2),
  };
}

// An edge meets the middle of a node's side, unless it gives `fromY` or `toY` from the top.
function edgePath(places, edge) {
  const [from, to] = [places.box(edge.from), places.box(edge.to)];
  const side = (box, sign, y = box.height / 2) => ({
    x: box.x + (sign * box.width) / 2,
    y: box.y - box.height / 2 + y,
  });
  const reach = Math.min(from.width, to.width) / 2;
  const points = [
    side(from, 1, edge.fromY),
    ...places.bends(edge).flatMap(({ x, y }) => [
      { x: x - reach, y },
      { x: x + reach, y },
    ]),
    side(to, -1, edge.toY),
  ];
  const curves = points.slice(1).map(({ x, y }, i) => {
    const middle = (points[i].x + x) / 2;
    return `C${middle},${points[i].y} ${middle},${y} ${x},${y}`;
  });
  return `M${points[0].x},${points[0].y} ${curves.join(" ")} m-5,-4 l5,4 l-5,4`;
}

function dragToScroll(scroller) {
  scroller.addEventListener("pointermove", (event) => {
    if (event.buttons === 1 && event.pointerType === "mouse") {
      scroller.scrollBy(-event.movementX, -event.movementY);
    }
  });
}

// Its show(nodes, edges) takes nodes of { id, width, height, element } and edges of
// { from, to, class }. The layout stays while only the elements and classes change.
export function graphView(label) {
  const lines = svg("svg", { "aria-hidden": "true" });
  const boxes = h("div");
  const sheet = h("div", { class: "sheet" }, lines, boxes);
  const scroller = h("div", { class: "canvas", role: "group", "aria-label": label }, sheet);
  let places = { width: 1, height: 1 };
  let shape;
  let chosenZoom = null;

  function zoomTo(zoom) {
    chosenZoom = zoom && Math.min(Math.max(zoom, 0.2), 2);
    const fit = Math.min(
      scroller.offsetWidth / places.width,
      scroller.offsetHeight / places.height,
    );
    sheet.style.zoom = chosenZoom ?? Math.min(Math.max(fit - 0.005, SMALLEST_FIT), 1);
  }
  const zoomBy = (factor) => () => zoomTo(sheet.style.zoom * factor);
  const view = h(
    "div",
    { class: "graph" },
    scroller,
    h(
      "div",
      { class: "zoom" },
      button("Zoom in", zoomBy(1.25), { icon: "Plus", bare: true }),
      button("Zoom out", zoomBy(0.8), { icon: "Minus", bare: true }),
      button("Fit", () => zoomTo(null), { icon: "Maximize", bare: true }),
    ),
  );
  new ResizeObserver(() => zoomTo(chosenZoom)).observe(view);
  dragToScroll(scroller);

  view.show = (nodes, allEdges) => {
    const ids = new Set(nodes.map((node) => node.id));
    const edges = allEdges.filter(({ from, to }) => from !== to && ids.has(from) && ids.has(to));
    const next = JSON.stringify([
      nodes.map(({ id, height }) => [id, height]),
      edges.map(({ from, to }) => [from, to]),
    ]);
    if (next !== shape && nodes.length) places = arrange(nodes, edges);
    shape = next;
    for (const { id, width, height, element } of nodes) {
      const { x, y } = places.box(id);
      Object.assign(element.style, {
        left: `${x - width / 2}px`,
        top: `${y - height / 2}px`,
        width: `${width}px`,
        height: `${height}px`,
      });
    }
    if (nodes.length !== boxes.children.length || nodes.some((node) => !node.element.parentNode)) {
      fill(
        boxes,
        nodes.map((node) => node.element),
      );
    }
    fill(
      lines,
      edges.map((edge) => svg("path", { d: edgePath(places, edge), class: edge.class })),
    );
    Object.assign(sheet.style, { width: `${places.width}px`, height: `${places.height}px` });
    zoomTo(chosenZoom);
  };
  return view;
}

// A graph of things with a state, of which one may be selected. Its show(items, selected) takes
// items of { id, label, inputs, tone, content }. Each keeps its button, so that the focus lasts.
export function stateGraph(title, onselect) {
  const view = graphView(title);
  const showGraph = view.show;
  const buttons = new Map();
  view.show = (items, selected) => {
    const width = Math.max(...items.map((item) => widthFor(item.label)));
    const nodes = items.map(({ id, tone, content }) => {
      const element =
        buttons.get(id) ?? h("button", { type: "button", onclick: () => onselect(id) });
      buttons.set(id, element);
      element.className = `node tone-${tone}`;
      element.ariaPressed = String(id === selected);
      const fresh = h("span", {}, content);
      if (!fresh.isEqualNode(element.firstChild)) fill(element, fresh);
      return { id, width, height: NODE_HEIGHT, element };
    });
    const edges = items.flatMap(({ id, inputs, tone }) =>
      [...new Set(inputs)].map((from) => ({
        from,
        to: id,
        class: tone === "busy" ? "flowing" : [from, id].includes(selected) && "lit",
      })),
    );
    showGraph(nodes, edges);
  };
  return view;
}
