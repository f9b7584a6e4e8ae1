// Sends requests for the other modules. A request that fails leaves the page as it is, with all that was typed.

import { store } from "./storage.js";

export class Failure extends Error {
  /** `content` is the element that tells the user what went wrong. */
  constructor(content) {
    super(content.textContent);
    this.content = content;
  }
}

export function note(text, kind = "bad") {
  return Object.assign(document.createElement("p"), { className: `note ${kind}`, textContent: text });
}

export function failure(text) {
  return new Failure(Object.assign(note(text), { role: "alert" }));
}

/** Parse HTML from our own server, which has escaped all text in it. */
export async function parse(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** Return the response, or throw a Failure. If the sign-in has expired, ask for the password and try again. */
export async function send(url, { mayAsk = true, json, ...options } = {}) {
  options.headers = { "X-Requested-With": "fetch" };
  if (json) {
    Object.assign(options, { method: "POST", body: JSON.stringify(json) });
    options.headers["Content-Type"] = "application/json";
  }
  for (;;) {
    const response = await fetch(url, options).catch((error) => {
      if (error.name === "AbortError") throw error;
      throw failure("The server cannot be reached. Nothing that you typed is lost, so try again in a moment.");
    });
    if (response.ok) return response;
    if (response.status === 401 && document.body.dataset.user && !url.endsWith("/sign-in")) {
      if (mayAsk && (await signInAgain())) continue;
      throw failure("Your sign-in has expired. Nothing that you typed is lost, and the next step will ask for your password.");
    }
    if (response.headers.has("X-Prompeter-Page")) throw new Failure((await parse(response)).body.firstElementChild);
    throw failure(`The server did not answer (HTTP ${response.status}). Nothing that you typed is lost, so try again in a moment.`);
  }
}

const busy = new WeakSet();

/** Do a form's work once at a time, and show in it what fails. `work` returns true if the page is being left. */
export async function attempt(form, work) {
  if (busy.has(form)) return;
  const outcome = form.querySelector(".outcome");
  let isLeaving = false;
  busy.add(form);
  form.classList.add("busy");
  try {
    isLeaving = await work();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    outcome.replaceChildren(error.content);
    outcome.tabIndex = -1;
    outcome.focus();
  } finally {
    if (!isLeaving) {
      busy.delete(form);
      form.classList.remove("busy");
    }
  }
}

/** Go to the page that an action has answered with, which then shows its notice. */
export function leave({ location: target, notice }) {
  store(sessionStorage, "notice", notice || null);
  location.assign(target);
  return true;
}

export function isRedirect(response) {
  return response.headers.get("Content-Type") === "application/json";
}

function showDialog(id, prepare) {
  const dialog = document.getElementById(id).content.firstElementChild.cloneNode(true);
  prepare(dialog);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}

export function confirmed(question, answer) {
  return showDialog("confirm", (dialog) => {
    dialog.querySelector("p").textContent = question;
    dialog.querySelector("button").textContent = answer;
  });
}

let signingIn = null;

function signInAgain() {
  signingIn ??= showDialog("sign-in", (dialog) => {
    dialog.addEventListener("submit", (event) => {
      const form = event.target;
      event.stopPropagation();
      if (event.submitter?.formMethod === "dialog") return;
      event.preventDefault();
      attempt(form, async () => {
        await send(form.getAttribute("action"), { method: "POST", body: new URLSearchParams(new FormData(form)) });
        dialog.close("yes");
      });
    });
  }).finally(() => (signingIn = null));
  return signingIn;
}
