// The form that starts a chat.

import { $, keepForm, openPage } from "./parts.js";
import { kept, post } from "./server.js";

export function startPage({ teams, max_upload }) {
  const form = openPage("start", "New chat").querySelector("form");
  const { team, task, draft, upload, review, files } = form.elements;
  team.append(...teams.map(({ name }) => new Option(name, name, false, name === kept.get("team"))));
  team.onchange = () => {
    kept.set("team", team.value);
    $("members").textContent = `In the chat: ${teams[team.selectedIndex].agents.join(", ")}.`;
  };
  team.onchange();
  $("team-choice").hidden = teams.length === 1;
  task.focus();

  keepForm(form, "start", async (key) => {
    const [file] = upload.files;
    const pasted = draft.value.trim() ? draft.value : null;
    if (file && pasted) throw new Error("There is both pasted text and a file to work on. Keep one.");
    if (new Blob([task.value, draft.value, ...upload.files, ...files.files]).size > max_upload) {
      throw new Error(`That is too large: ${+(max_upload / 2 ** 20).toFixed(2)} MB is the most in all.`);
    }
    const { id } = await post("chats", {
      key,
      team: team.value,
      task: task.value,
      draft: file ? await encoded(file) : pasted,
      files: await Promise.all([...files.files].map(encoded)),
      review_first: review.checked,
    });
    location.hash = `#/chat/${id}`;
  });
}

function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, data: reader.result.split(",")[1] ?? "" });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Choose it again.`));
    reader.readAsDataURL(file);
  });
}
