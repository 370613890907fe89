// Chooses the page by the address, and asks for the token.

import { chatPage } from "./chat.js";
import { chatsPage } from "./chats.js";
import { overviewPage } from "./overview.js";
import { $, make, openPage, toast } from "./parts.js";
import { get, kept } from "./server.js";
import { startPage } from "./start.js";

const PAGES = { "": startPage, chat: chatPage, chats: chatsPage, overview: overviewPage };
let leaving = new AbortController();

async function show() {
  if (location.hash.startsWith("#token=")) {
    kept.set("token", location.hash.slice("#token=".length));
    history.replaceState(null, "", kept.get("locked at") || "#/");
  }
  kept.set("locked at", "");
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [path, query] = location.hash.slice(2).split("?");
  const [name, id] = path.split("/");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  if (!kept.get("token")) return askForToken();
  try {
    const served = await get("teams", {}, signal);
    toast("");
    showBroken(served.teams);
    const given = { ...served, id, signal, query: Object.fromEntries(new URLSearchParams(query)) };
    await (Object.hasOwn(PAGES, name) ? PAGES[name] : startPage)(given);
  } catch (error) {
    if (signal.aborted) return;
    document.querySelector("main").replaceChildren(make("p", { class: "card", role: "alert" }, error.message));
    if (error.status === 0 || error.status >= 500) setTimeout(() => signal.aborted || show(), 2000);
  }
}

function showBroken(teams) {
  const card = (name, error) =>
    make(
      "details",
      { class: "card asks" },
      make("summary", {}, `The file of ${name} has a mistake. Its last good version is in use.`),
      error,
    );
  $("broken").replaceChildren(...teams.flatMap(({ name, errors }) => errors.map((error) => card(name, error))));
}

function askForToken() {
  leaving.abort();
  toast("");
  kept.set("locked at", location.hash);
  const form = openPage("token", "Token").querySelector("form");
  if (kept.get("token")) form.querySelector(".error").textContent = "The last token was not accepted.";
  form.token.focus();
  form.onsubmit = (event) => {
    event.preventDefault();
    kept.set("token", form.token.value.split("#token=").pop().replace(/[^!-~]/g, ""));
    show();
  };
}

addEventListener("hashchange", show);
addEventListener("locked", askForToken);
show();
