// The frame around the pages: the sidebar, and showing the page that the address names.
import { get, post } from "./lib/api.js";
import { h, icon, link } from "./lib/dom.js";
import { button, emptyState, errorBox, toast } from "./lib/widgets.js";

// The first of a section's pages is the one that the sidebar leads to.
const SECTIONS = [
  { title: "Pipelines", icon: "Workflow", pages: ["pipelines", "pipeline"], forOwner: true },
  { title: "Jobs", icon: "ListChecks", pages: ["jobs", "job"], forOwner: true },
  { title: "Dashboards", icon: "LayoutDashboard", pages: ["dashboards", "dashboard"] },
  { title: "Catalog", icon: "Database", pages: ["catalog"] },
  { title: "Volumes", icon: "HardDrive", pages: ["volumes"] },
  { title: "SQL", icon: "SquareTerminal", pages: ["sql"] },
];

const main = document.querySelector("main");
const user = await get("user");
const sections = SECTIONS.filter((section) => user.is_owner || !section.forOwner);
let leaving = new AbortController();

function switchTheme() {
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.theme = (localStorage.theme ?? usual) === "dark" ? "light" : "dark";
  document.documentElement.style.colorScheme = localStorage.theme;
  dispatchEvent(new Event("themechange"));
}

async function signOut() {
  await post("sign-out");
  sessionStorage.clear();
  location.assign("/sign-in");
}

async function homePage() {
  if (!user.is_owner) return link("catalog");
  const { pipelines } = await get("pipelines");
  return pipelines.length === 1 ? link("pipeline", { id: pipelines[0].id }) : link("pipelines");
}

async function showPage() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [name, query] = location.hash.slice("#/".length).split("?");
  const current = sections.find((section) => section.pages.includes(name));
  for (const anchor of document.querySelectorAll(".sidebar nav a")) {
    anchor.ariaCurrent = anchor.textContent === current?.title ? "page" : null;
  }
  const root = h("div", { class: "page" });
  const focusWasInPage = main.contains(document.activeElement);
  main.replaceChildren(root);
  if (focusWasInPage) main.focus();
  try {
    if (!name) {
      const home = await homePage();
      if (!signal.aborted) location.replace(home);
    } else if (!current) {
      root.append(emptyState("Ban", "No such page", "It does not exist, or is the owner's alone."));
    } else {
      const page = await import(`./pages/${name}.js`);
      const params = Object.fromEntries(new URLSearchParams(query));
      if (!signal.aborted) await page.default({ root, params, signal, user });
    }
  } catch (error) {
    root.replaceChildren(errorBox(error));
  }
}

document.documentElement.style.colorScheme = localStorage.theme ?? "";
document
  .querySelector(".sidebar nav")
  .append(
    ...sections.map((section) =>
      h("a", { href: link(section.pages[0]) }, icon(section.icon), section.title),
    ),
  );
document
  .querySelector(".account")
  .append(
    h("span", { class: "user", title: user.user }, user.user),
    button("Switch between light and dark", switchTheme, { icon: "SunMoon", bare: true }),
    button("Sign out", signOut, { icon: "LogOut", bare: true }),
  );
addEventListener("hashchange", showPage);
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason.name !== "AbortError") toast(event.reason.message);
});
showPage();
