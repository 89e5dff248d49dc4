// Line charts, bar charts and heat maps. Marks are placed by rounded values; tooltips are exact.
import { init } from "/vendor/charts.js";
import {
  categories,
  cellColumns,
  isOrdered,
  labelOf,
  positionOf,
  requireDistinct,
  seriesOf,
  valueText,
} from "./chart-data.js";
import { h } from "./dom.js";
import { isTemporal } from "./format.js";

const PALETTE = [
  "#14919b",
  "#e8923a",
  "#6c74d8",
  "#d45d8b",
  "#67ab4f",
  "#4a9fe0",
  "#b58a5c",
  "#8794a1",
];
const TIME_LABELS = { year: "{MMM} {yyyy}", day: "{MMM} {d}" };
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });

// A canvas cannot use the style sheet's variables as they are.
function themeOf(element) {
  const probe = element.appendChild(h("i"));
  const colours = ["muted", "line", "surface", "accent", "wash"].map((name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  });
  probe.remove();
  return Object.fromEntries(colours);
}

const tooltip = (title, lines) =>
  h(
    "div",
    { class: "tooltip" },
    h("strong", {}, title),
    lines.map(([background, name, value]) =>
      h("div", {}, h("i", { style: { background } }), name, h("b", {}, value)),
    ),
  );

const shortened = (panel) => (value) => valueText(panel, compact.format(value));

function axis(theme, type, { axisLabel, ...rest } = {}) {
  return {
    type,
    axisTick: { show: false },
    axisLine: { lineStyle: { color: theme.line } },
    axisLabel: {
      color: theme.muted,
      hideOverlap: true,
      width: 140,
      overflow: "truncate",
      ...axisLabel,
    },
    splitLine: { lineStyle: { color: theme.line } },
    ...rest,
  };
}

function marks(panel, { name, points }, place, isAlone) {
  requireDistinct(
    points.map(([x]) => x),
    "x",
  );
  const data = points
    .map(([x, y]) => ({ x, y, at: place(x) }))
    .filter(({ at }) => Number.isFinite(at))
    .sort((a, b) => a.at - b.at)
    .map(({ x, y, at }) => {
      const value = [at, y === null ? null : Number(y)];
      return {
        value: panel.horizontal ? value.reverse() : value,
        exact: [labelOf(x), valueText(panel, y)],
      };
    });
  const style =
    panel.kind === "line"
      ? {
          showSymbol: data.length < 25,
          symbol: "circle",
          symbolSize: 5,
          areaStyle: isAlone ? { opacity: 0.08 } : undefined,
        }
      : {
          stack: panel.stacked ? "all" : undefined,
          barMaxWidth: 40,
          itemStyle: { borderRadius: 2 },
        };
  return { type: panel.kind, name, data, ...style };
}

function seriesOption(panel, result, theme) {
  const { x, series } = seriesOf(panel, result);
  const { type } = result.columns[x];
  const labels = panel.kind === "line" && isOrdered(type) ? null : categories(result, x, false);
  const indexes = new Map(labels?.map((label, i) => [label, i]));
  const place = (value) =>
    labels ? indexes.get(labelOf(value)) : value && positionOf(value, type);
  const base = labels
    ? axis(theme, "category", { data: labels, inverse: panel.horizontal })
    : axis(theme, isTemporal(type) ? "time" : "value", {
        axisLabel: isTemporal(type) ? { formatter: TIME_LABELS } : {},
        min: "dataMin",
        max: "dataMax",
        splitLine: { show: false },
      });
  const height = axis(theme, "value", { axisLabel: { formatter: shortened(panel) } });
  const formatter = (points) =>
    tooltip(
      points[0].data.exact[0],
      points.map((point) => [point.color, point.seriesName, point.data.exact[1]]),
    );
  const hasLegend = series.length > 1;
  return {
    grid: { left: 4, right: 16, top: 12, bottom: hasLegend ? 30 : 4, outerBoundsMode: "same" },
    legend: {
      show: hasLegend,
      type: "scroll",
      bottom: 0,
      icon: "circle",
      itemWidth: 9,
      textStyle: { color: theme.muted },
      pageTextStyle: { color: theme.muted },
    },
    tooltip: {
      trigger: "axis",
      formatter,
      axisPointer: { type: panel.kind === "bar" ? "shadow" : "line" },
    },
    xAxis: panel.horizontal ? height : base,
    yAxis: panel.horizontal ? base : height,
    series: series.map((each) => marks(panel, each, place, !hasLegend)),
  };
}

function heatmapOption(panel, result, theme) {
  const { x, y, value } = cellColumns(panel, result);
  requireDistinct(
    result.rows.map((row) => JSON.stringify([row[x], row[y]])),
    "x and y",
  );
  const [xs, ys] = [x, y].map((position) => categories(result, position, true));
  const data = result.rows
    .filter((row) => row[value] !== null && Number.isFinite(Number(row[value])))
    .map((row) => ({
      value: [xs.indexOf(labelOf(row[x])), ys.indexOf(labelOf(row[y])), Number(row[value])],
      exact: [`${labelOf(row[y])}, ${labelOf(row[x])}`, valueText(panel, row[value])],
    }));
  const values = data.length ? data.map((cell) => cell.value[2]) : [0];
  const [min, max] = [Math.min(...values), Math.max(...values)];
  const formatter = ({ color, data: { exact } }) =>
    tooltip(exact[0], [[color, result.columns[value].name, exact[1]]]);
  const plain = { axisLine: { show: false } };
  return {
    grid: { left: 4, right: 8, top: 4, bottom: 26, outerBoundsMode: "same" },
    tooltip: { formatter },
    xAxis: axis(theme, "category", { data: xs, ...plain }),
    yAxis: axis(theme, "category", { data: ys, inverse: true, ...plain }),
    visualMap: {
      min,
      max,
      text: [max, min].map(shortened(panel)),
      orient: "horizontal",
      left: "center",
      bottom: 0,
      padding: 0,
      itemWidth: 8,
      textStyle: { color: theme.muted },
      inRange: { color: [theme.wash, theme.accent] },
    },
    series: [
      {
        type: "heatmap",
        data,
        itemStyle: { borderColor: theme.surface, borderWidth: 1.5, borderRadius: 3 },
      },
    ],
  };
}

// Its draw(result) needs it to be in the page, and throws if the result does not suit the panel.
export function chartView(panel, signal) {
  const element = h("div", { class: "chart", role: "img", "aria-label": panel.title });
  const resizes = new ResizeObserver(() => chart?.resize());
  let chart;
  let shown;
  element.draw = (result) => {
    const theme = themeOf(element);
    const option = (panel.kind === "heatmap" ? heatmapOption : seriesOption)(panel, result, theme);
    Object.assign(option.tooltip, {
      confine: true,
      padding: 0,
      borderWidth: 0,
      backgroundColor: "transparent",
    });
    if (option.legend) option.legend.selected = chart?.getOption().legend[0].selected;
    chart ??= init(element);
    const common = {
      color: PALETTE,
      useUTC: true,
      animation: false,
      textStyle: { fontFamily: "Inter, sans-serif" },
    };
    chart.setOption({ ...common, ...option }, { replaceMerge: "series" });
    shown = result;
  };
  const redraw = () => shown && element.isConnected && element.draw(shown);
  resizes.observe(element);
  addEventListener("themechange", redraw, { signal });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw, { signal });
  signal.addEventListener("abort", () => {
    resizes.disconnect();
    chart?.dispose();
  });
  return element;
}
