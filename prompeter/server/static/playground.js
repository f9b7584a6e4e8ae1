// Runs the playground's inputs or cases against the model, and shows each reply as it arrives.

import { form, values } from "./live_form.js";
import { Failure, failure, note, send } from "./requests.js";

const AT_A_TIME = 4;

const stop = document.getElementById("stop");
let running = null;

async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const whole = (rest + chunk.value).split("\n");
    rest = whole.pop();
    yield* whole.map((line) => JSON.parse(line));
  }
}

async function call({ sent, isStored, slot }, signal) {
  const [text, result] = slot.querySelectorAll(".text, .result");
  try {
    const response = await send(`${form.dataset.form}/run?stored=${isStored}`, { json: sent, signal });
    for await (const line of lines(response)) {
      if (line.text) text.append(line.text);
      if (line.whole) text.textContent = line.whole;
      if (line.html) result.innerHTML = line.html; // The server has escaped all text in it.
    }
    if (!result.firstChild) throw new TypeError("The stream has no end.");
  } catch (error) {
    if (signal.aborted) result.append(note("Stopped.", ""));
    else result.append((error instanceof Failure ? error : failure("The reply broke off. Run it again.")).content);
  }
  text.removeAttribute("aria-busy");
}

function planCalls(isStored) {
  const sent = values();
  const versions = [...new Set([sent.version, sent.other])].filter((version) => Number(version));
  const cases = isStored ? [...form.querySelectorAll("[name=case] option")].map((each) => each.value).filter(Boolean) : [sent.case];
  const replies = document.getElementById("replies");
  replies.replaceChildren();
  return cases.flatMap((name) => {
    const row = Object.assign(document.createElement("div"), { className: versions[1] ? "pair" : "" });
    replies.append(row);
    return versions.map((version) => {
      const slot = document.getElementById("reply").content.firstElementChild.cloneNode(true);
      slot.querySelector(".role").textContent = `${isStored ? `Case ${name} · ` : ""}Version ${version}`;
      row.append(slot);
      return { sent: { ...sent, version, other: "0", case: name }, isStored, slot };
    });
  });
}

async function run(isStored) {
  if (running) return;
  running = new AbortController();
  const calls = planCalls(isStored);
  const waiting = calls.values();
  const work = async () => {
    for (const each of waiting) await call(each, running.signal);
  };
  stop.hidden = false;
  document.getElementById("progress").textContent = "Waiting for the model.";
  await Promise.all(Array.from({ length: AT_A_TIME }, work));
  const failed = calls.filter(({ slot }) => slot.querySelector(".bad")).length;
  const summary = running.signal.aborted ? "Stopped." : `Finished. ${failed} of ${calls.length} failed.`;
  document.getElementById("progress").textContent = summary;
  if (isStored) document.getElementById("replies").prepend(note(summary, failed ? "warning" : ""));
  if (document.activeElement === stop) form.querySelector("[data-run]").focus();
  stop.hidden = true;
  running = null;
}

for (const button of form.querySelectorAll("[data-run]")) {
  button.addEventListener("click", () => run(button.dataset.run === "cases"));
}
stop.addEventListener("click", () => running?.abort());
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.querySelector("[data-run]")?.click();
});
