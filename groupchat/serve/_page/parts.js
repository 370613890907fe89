// What the pages share: elements, forms that lose nothing, and the wording of figures.

import { kept } from "./server.js";

export const STATES = {
  running: "Working",
  waiting: "Waiting for you",
  done: "Done",
  limit: "Stopped at a limit",
  error: "Failed",
  cancelled: "Cancelled",
};

export const $ = (id) => document.getElementById(id);

/** An element. Children that are strings stay text. */
export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function openPage(name, title) {
  const main = document.querySelector("main");
  main.replaceChildren($(`${name}-page`).content.cloneNode(true));
  main.focus({ preventScroll: true });
  document.title = `${title} · groupchat`;
  scrollTo(0, 0);
  return main;
}

let fading;

/** Show a remark for some seconds or, with 0, until the next one. */
export function toast(text, seconds = 5) {
  clearTimeout(fading);
  $("toast").textContent = text;
  if (seconds) fading = setTimeout(() => toast("", 0), seconds * 1000);
}

export function onClick(button, act) {
  button.onclick = () => act().catch((error) => toast(error.message));
}

/**
 * Keep what is typed in `form` until `send(key, choice)` has succeeded. The key stays the same
 * until the text changes, so the server can tell a second try from a second message.
 */
export function keepForm(form, name, send) {
  const fields = [...form.querySelectorAll("textarea")];
  for (const field of fields) field.value = kept.get(`${name}/${field.name}`);
  form.addEventListener("input", ({ target }) => {
    if (fields.includes(target)) kept.set(`${name}/${target.name}`, target.value);
    kept.set(`${name}/key`, "");
  });
  form.addEventListener("keydown", (event) => {
    const first = form.querySelector("button");
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !first.value && !first.hidden) {
      form.requestSubmit(first);
    }
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    const problem = form.querySelector(".error");
    const sent = fields.map((field) => field.value);
    const key = kept.get(`${name}/key`) || crypto.getRandomValues(new Uint32Array(4)).join("-");
    kept.set(`${name}/key`, key);
    form.ariaBusy = "true";
    problem.textContent = "";
    try {
      await send(key, event.submitter?.value);
      kept.set(`${name}/key`, "");
      for (const field of fields.filter((field, at) => field.value === sent[at])) {
        kept.set(`${name}/${field.name}`, "");
        field.value = field.defaultValue;
      }
    } catch (error) {
      problem.textContent = error.message;
    }
    form.ariaBusy = "false";
  });
}

export const stateName = (chat) => (chat.approved ? "Approved" : STATES[chat.state]);

export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export function dollars(cost) {
  if (cost === null) return "unknown";
  if (cost > 0 && cost < 0.0001) return "<$0.0001";
  return `$${cost.toFixed(cost > 0 && cost < 1 ? 4 : 2)}`;
}

export function duration(seconds) {
  return seconds < 100 ? `${seconds.toFixed(seconds < 10 ? 1 : 0)} s` : `${(seconds / 60).toFixed(1)} min`;
}

export const chatsLink = (filters) => `#/chats?${new URLSearchParams(filters)}`;
