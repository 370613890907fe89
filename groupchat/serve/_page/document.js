// The document beside a chat: its versions, what changed, the points, and ways to take it away.

import { $, onClick, toast } from "./parts.js";
import { download, get } from "./server.js";

/** Returns the function that brings the pane up to date with a chat. */
export function documentPane(path, hasWord, signal) {
  const [version, since] = [$("version"), $("since")];
  const chosen = { version: null, since: null }; // Until the user chooses, it follows the chat.
  let latest = null;
  let asked = "";
  let text = "";
  let points = "";

  async function load() {
    const number = chosen.version ?? latest.output;
    const query = { version: number, since: chosen.since ?? Math.max(0, number - 1) };
    const wanted = JSON.stringify([query, latest.result_at]);
    version.value = query.version;
    since.value = query.since;
    $("as-md").hidden = number !== latest.output;
    $("as-docx").hidden = number !== latest.output || !hasWord;
    if (wanted === asked) return;
    asked = wanted;
    const found = await get(`${path}/document`, query, signal).catch(() => null);
    if (wanted !== asked || signal.aborted) return;
    if (!found) return void (asked = ""); // It is asked for again with the next news.
    text = found.text;
    $("document").innerHTML = found.html;
    $("changes").innerHTML = found.changes;
  }

  version.onchange = () => {
    chosen.version = Number(version.value) === latest.output ? null : Number(version.value);
    load();
  };
  since.onchange = () => {
    chosen.since = Number(since.value);
    load();
  };
  onClick($("copy"), () => copy(text).then(() => toast("Copied.")));
  for (const suffix of ["md", "docx"]) {
    onClick($(`as-${suffix}`), async () => toast(await download(`${path}/document.${suffix}`), 30));
  }

  return (chat) => {
    if (chat.versions) {
      latest = chat;
      const options = () => chat.versions.map((label, at) => new Option(label, at + 1));
      version.replaceChildren(...options(), ...(chat.output ? [] : [new Option("The result", 0)]));
      since.replaceChildren(new Option("Nothing", 0), ...options());
      if (points !== chat.points) $("points").innerHTML = points = chat.points;
    }
    const exists = latest.output || latest.result_at;
    $("no-document").hidden = exists;
    $("has-document").hidden = !exists;
    $("choices").hidden = version.length < 2;
    if (exists) load();
  };
}

async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Over plain HTTP, browsers have only the older way.
  getSelection().selectAllChildren($("document"));
  if (!document.execCommand("copy")) throw new Error("The document is selected. Copy it by hand.");
}
