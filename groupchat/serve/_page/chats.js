// The list of chats, by search or as a figure of the overview leads to it.

import { $, STATES, chatsLink, counted, dollars, duration, make, onClick, openPage, stateName } from "./parts.js";
import { get } from "./server.js";

const FILTERS = {
  order: (name) => `by ${name === "seconds" ? "time" : name}`,
  slower: (seconds) => `${duration(Number(seconds))} or longer`,
  trouble: () => "marked bad, stalled or went to a person",
  ended: () => "ended",
  approved: () => "approved",
  feedback: (mark) => `marked ${mark}`,
};

export async function chatsPage({ query, signal }) {
  const first = await get("chats", query, signal);
  const form = openPage("chats", "Chats").querySelector("form");
  form.state.append(...Object.entries(STATES).map(([state, name]) => new Option(name, state)));
  form.q.value = query.q ?? "";
  form.state.value = query.state ?? "";
  form.onsubmit = form.state.onchange = (event) => {
    event.preventDefault();
    const { q, state, ...rest } = query;
    location.hash = chatsLink([...Object.entries(rest), ...[...new FormData(form)].filter(([, value]) => value)]);
  };
  if (query.q) form.q.focus();

  for (const [name, value] of Object.entries(query).filter(([name]) => name !== "q" && name !== "state")) {
    const href = chatsLink(Object.entries(query).filter(([other]) => other !== name));
    const words = FILTERS[name]?.(value) ?? `${name} ${value}`;
    $("filters").append(make("a", { class: "badge", href, "aria-label": `Remove the filter: ${words}` }, `${words} ×`));
  }

  const shown = new Set(); // New chats push older ones on to the next page.
  let skip = 0;
  function add({ chats, count }) {
    $("list").append(...chats.filter(({ id }) => !shown.has(id) && shown.add(id)).map(item));
    skip += chats.length;
    $("count").textContent = count ? counted(count, "chat") : "No chats.";
    $("more").hidden = skip >= count;
  }
  add(first);
  onClick($("more"), async () => add(await get("chats", { ...query, skip }, signal)));
}

function item(chat) {
  const when = new Date(chat.created * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const cost = chat.cost === null ? counted(chat.tokens, "token") : dollars(chat.cost);
  const figures = chat.state === "running" ? [] : [counted(chat.rounds, "round"), cost, duration(chat.seconds)];
  const about = make(
    "span",
    { class: "row dim" },
    make("span", { class: `badge ${chat.state}` }, stateName(chat)),
    chat.feedback && make("span", { class: `badge ${chat.feedback}` }, `Marked ${chat.feedback}`),
    [chat.team, when, ...figures].filter(Boolean).join(" · "),
  );
  const comment = chat.comment && make("q", { class: "dim", dir: "auto" }, chat.comment.slice(0, 300));
  return make("li", {}, make("a", { href: `#/chat/${chat.id}` }, make("span", { dir: "auto" }, chat.title), about, comment));
}
