// The figures by day and by team version. Each is a link to its chats.

import { $, chatsLink, counted, dollars, duration, make, onClick, openPage } from "./parts.js";
import { download, get } from "./server.js";

const percent = (share) => `${Math.round(100 * share)}%`;
const ENDED = { ended: "yes" };
const time = (seconds) =>
  seconds === null ? [] : [[duration(seconds), { ...ENDED, slower: seconds, order: "seconds" }]];

// For each figure of a group of chats: its texts, each with the filter that finds those chats.
const FIGURES = {
  Chats: (group) => [[group.chats.toLocaleString(), {}]],
  Approved: (group) => (group.ended ? [[percent(group.approved / group.ended), { approved: "yes" }]] : []),
  "Mean rounds": (group) => (group.ended ? [[group.rounds.toFixed(1), { ...ENDED, order: "rounds" }]] : []),
  Cost: ({ cost, unpriced }) => [[(unpriced && cost !== null ? "over " : "") + dollars(cost), { order: "cost" }]],
  "Cost of one": (group) => [[dollars(group.cost_each), { order: "cost" }]],
  "Median time": (group) => time(group.median),
  "95% within": (group) => time(group.p95),
  Feedback: (group) =>
    ["good", "bad"].filter((mark) => group[mark]).map((mark) => [`${group[mark]} ${mark}`, { feedback: mark }]),
  "Stop reasons": (group) =>
    group.reasons.map(([reason, count]) => [`${count} ${reason.replaceAll("_", " ")}`, { ...ENDED, reason }]),
};

export async function overviewPage({ teams, query, signal }) {
  const { days = "30", team } = query;
  const filter = { ...(team && { team }), ...(Number(days) > 0 && { since: daysAgo(days - 1) }) };
  const found = await get("overview", filter, signal);
  openPage("overview", "Overview");
  $("team").append(...teams.map(({ name }) => new Option(name, name, false, name === team)));
  $("team").hidden = teams.length === 1;
  $("days").value = days;
  $("team").onchange = $("days").onchange = () => {
    location.hash = `#/overview?${new URLSearchParams({ team: $("team").value, days: $("days").value })}`;
  };

  function links(name, group) {
    const link = ([text, more]) => make("a", { href: chatsLink({ ...filter, ...group.filter, ...more }) }, text);
    const all = group.chats || name === "Chats" ? FIGURES[name](group).map(link) : [];
    return all.length ? all.flatMap((one) => [", ", one]).slice(1) : ["–"];
  }

  function fill(table, heading, groups, label) {
    const names = Object.keys(FIGURES);
    const cells = (group) => names.map((name) => make("td", { "data-name": name }, ...links(name, group)));
    table.className = "figures";
    table.append(
      make("thead", {}, make("tr", {}, ...[heading, ...names].map((name) => make("th", { scope: "col" }, name)))),
      make("tbody", {}, ...groups.map((group) => make("tr", {}, make("th", { scope: "row" }, ...label(group)), ...cells(group)))),
    );
  }

  for (const name of ["Chats", "Approved", "Cost", "Median time", "95% within", "Feedback"]) {
    const figure = make("dd", {}, ...links(name, found.all));
    $("totals").append(make("div", { class: "card" }, make("dt", { class: "dim" }, name), figure));
  }
  fill($("by-version"), "Team", found.versions, (group) => versionLabel(group, teams));
  fill($("by-day"), "Day", found.days, (group) => [group.filter.day]);
  const trials = teams.filter((one) => one.versions.length > 1 && (!team || one.name === team));
  $("trials").append(...trials.map((one) => make("p", { class: "card" }, ...trialWords(one, found.versions))));
  $("learn").hidden = !found.troubled;
  $("troubled").textContent = counted(found.troubled, "chat");
  $("troubled").href = chatsLink({ ...filter, trouble: "yes" });
  onClick($("tasks"), () => download("tasks", filter));
}

function daysAgo(days) {
  const date = new Date();
  date.setDate(date.getDate() - days);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

function versionLabel({ filter, first_day }, teams) {
  const team = teams.find(({ name }) => name === filter.team);
  const role = ["current", "on trial"][team?.versions.indexOf(filter.version)] ?? `from ${first_day}`;
  return [filter.team || "No team", make("div", { class: "dim" }, `${filter.version}, ${role}`)];
}

function trialWords({ name, versions, share }, groups) {
  const [now, trial] = versions.map((id) => groups.find(({ filter }) => filter.team === name && filter.version === id));
  const title = make("b", {}, `A second version of ${name} takes ${percent(share)} of new chats. `);
  if (!now?.ended || !trial?.ended) return [title, "There is nothing to compare yet."];
  const rate = (group) => `${percent(group.approved / group.ended)} of ${counted(group.ended, "chat")}`;
  const apart = now.interval[1] < trial.interval[0] || trial.interval[1] < now.interval[0];
  const priced = trial.cost_each !== null && now.cost_each !== null;
  return [
    title,
    `It is approved in ${rate(trial)}, against ${rate(now)} for the current one. `,
    apart ? "That is unlikely to be chance. " : "So far, any difference may be chance. ",
    priced ? `A chat costs ${dollars(trial.cost_each)}, against ${dollars(now.cost_each)}.` : "",
  ];
}
