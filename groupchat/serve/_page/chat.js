// One chat, live. The only HTML put into the page is the server's, in which all text is escaped.

import { documentPane } from "./document.js";
import { $, keepForm, make, onClick, openPage, stateName, toast } from "./parts.js";
import { get, post } from "./server.js";

export async function chatPage({ id, signal, word }) {
  const path = `chats/${encodeURIComponent(id)}`;
  let chat = await get(path, {}, signal);
  let blocks = 0;
  let tail = "";
  let follows = false;
  let hurry = new AbortController(); // Ends the wait for news, after the user has acted.

  openPage("chat", chat.title);
  const showDocument = documentPane(path, word, signal);
  layOut(signal);
  takeInput(id, () => chat, async (action, body) => {
    await post(`${path}/${action}`, body);
    hurry.abort();
  });

  function draw() {
    const atEnd = $("talk").getBoundingClientRect().bottom < innerHeight + 40;
    const height = $("talk").offsetHeight;
    $("blocks").insertAdjacentHTML("beforeend", (chat.blocks ?? []).join(""));
    blocks += chat.blocks?.length ?? 0;
    if (tail !== chat.tail) $("tail").innerHTML = tail = chat.tail;
    showStanding(chat);
    showQuestion(chat);
    showDocument(chat);
    // Follow the conversation, unless the user has scrolled back or is reading a longer document.
    const grew = $("talk").offsetHeight > Math.max(height, $("paper").offsetHeight);
    if (atEnd && grew && follows) $("talk").scrollIntoView({ block: "end" });
  }

  draw();
  follows = true;
  if (chat.state === "running" || chat.pending) $("talk").scrollIntoView({ block: "end" });
  let lost = false;
  while (!signal.aborted) {
    const isLive = chat.state === "running" && !document.hidden;
    await pause(lost ? 1000 : isLive ? 150 : 4000, hurry.signal);
    hurry = new AbortController();
    try {
      // After a gap the server may be another, whose count of changes says nothing.
      const changes = lost || chat.state !== "running" ? "" : chat.changes;
      chat = await get(path, { changes, blocks, events: chat.events }, signal);
      if (lost) toast("");
      lost = false;
      draw();
    } catch (error) {
      if (signal.aborted || !(error.status === 0 || error.status >= 500)) throw error;
      lost = true;
      toast("The connection is lost. Trying again; what you type is kept.", 0);
    }
  }
}

function pause(milliseconds, signal) {
  return new Promise((resolve) => {
    setTimeout(resolve, signal.aborted ? 0 : milliseconds);
    signal.onabort = resolve;
  });
}

function takeInput(id, latest, act) {
  const [say, answer, feedback] = [$("say"), $("answer"), $("feedback")];
  onClick($("cancel"), () => act("cancel"));
  onClick($("carry-on"), () => act("carry-on"));
  keepForm(say, `${id}/say`, (key) => act("messages", { key, text: say.text.value }));
  keepForm(answer, `${id}/answer`, (key, choice) => {
    const to = latest().pending.id;
    const approve = choice ? choice === "yes" : null;
    return act("answer", { key: `${to} ${choice} ${key}`, to, approve, text: answer.text.value });
  });
  keepForm(feedback, `${id}/feedback`, async (_, choice) => {
    const comment = feedback.comment.value;
    const undo = choice === latest().feedback && comment === latest().comment;
    await act("feedback", { good: undo ? null : choice === "good", comment });
    feedback.comment.defaultValue = undo ? "" : comment;
    toast(undo ? "The mark is taken away." : `Marked ${choice}.`);
  });
  feedback.comment.defaultValue = latest().comment;
  feedback.comment.value ||= latest().comment;
}

function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text; // Or a screen reader repeats it.
}

function showStanding(chat) {
  const isOpen = chat.state === "running" || chat.state === "waiting";
  document.title = `${stateName(chat)}: ${chat.title}`;
  setText("title", chat.title);
  setText("state", stateName(chat));
  $("columns").dataset.state = chat.state;
  $("state").className = `badge ${chat.state}`;
  setText("doing", chat.speakers.length ? `${chat.speakers.join(", ")}…` : "");
  setText("spent", chat.spent);
  $("budget").hidden = chat.of_budget === null;
  $("budget").value = chat.of_budget ?? 0;
  $("cancel").hidden = !isOpen;
  $("stopped").hidden = isOpen || chat.state === "done";
  setText("carry-note", chat.state === "limit" ? "The team gets its limits and its budget anew." : "");
  $("say").hidden = Boolean(chat.pending) && !$("say").text.value;
  setText("say-label", isOpen ? "Add a message for the team" : "Ask for a change");
  const note = () => make("div", { class: "dim" }, "The team has not read this yet");
  $("unread").replaceChildren(...chat.unread.map((text) => make("div", { class: "card", dir: "auto" }, note(), text)));
  $("feedback").hidden = isOpen;
  for (const mark of ["good", "bad"]) $(mark).ariaPressed = chat.feedback === mark;
  setText("team", chat.team ? `Team ${chat.team}, version ${chat.version}` : "");
}

function showQuestion({ pending, call }) {
  $("answer").hidden = !pending;
  if (!pending) return;
  const again = pending.may_have_run ? " It may have run already; approving runs it again." : "";
  const turn = pending.question ? pending.question.split("\n")[0] : `It is your turn, as ${pending.speaker}.`;
  setText("question", call ? `${pending.speaker} asks to run this.${again}` : turn);
  setText("call", call ?? "");
  setText("no", call ? "Refuse" : "Send back");
  $("call").hidden = !call;
  $("reply").hidden = Boolean(call);
}

function layOut(signal) {
  const tabs = ["talk", "paper"];
  const sizes = new ResizeObserver((entries) => {
    for (const { target } of entries) target.style.setProperty("--height", `${target.offsetHeight}px`);
  });
  signal.addEventListener("abort", () => sizes.disconnect());
  for (const tab of tabs) {
    sizes.observe($(tab));
    $(`to-${tab}`).onclick = () => {
      $("columns").dataset.tab = tab;
      for (const other of tabs) $(`to-${other}`).ariaPressed = other === tab;
      scrollTo(0, tab === "talk" ? document.body.scrollHeight : 0);
    };
  }
}
