// The page in front of the TA: what they have acknowledged of it, what they have typed into it,
// and the requests that load and change it. docs/architecture.md has the design.
import { patch } from "./patch.js";

const POLL_MS = 4000;
const TIMEOUT_MS = 45000; // longer than the server waits for the gradebook

export const FIELDS = "input, textarea, select";
export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

// `offer` is a button such as Try again, as {label, step}. Dismissing a conflict acknowledges it.
export class Failure extends Error {
  constructor(message, details = {}) {
    super(message);
    Object.assign(this, details);
  }
}

export function say(message, kind = "") {
  $("#status").textContent = message;
  $("#status").className = kind;
}

// What the TA has acknowledged: the state of each fact, and since when the page has shown it.

const known = new Map();
const factsOf = (root) => JSON.parse($("main", root).dataset.facts);
const unacknowledged = ([name, state]) => known.get(name)?.state !== state;

export function acknowledge(isNew = () => true) {
  const facts = Object.entries(factsOf(document));
  for (const [name, state] of facts.filter(unacknowledged)) {
    if (isNew(name)) known.set(name, { state, since: performance.now() });
  }
  $("#outdated").hidden = !facts.some(unacknowledged);
}

function seen(names, when) {
  const shown = names.filter((name) => known.get(name)?.since <= when);
  return Object.fromEntries(shown.map((name) => [name, known.get(name).state]));
}

// What they have typed and the server does not have: each field is "typed", "sent" or "refused".

export const drafts = new Map();
const initial = (field) => field.defaultValue ?? $("[selected]", field).value;
export const unsaved = () => [...drafts.keys()].filter((field) => field.value !== initial(field));
const LABELS = { score: "points", why: "reason", until: "deadline" };
export const quoted = (fields) =>
  fields.map(({ name, value }) => (value.trim() ? `\nYour ${LABELS[name] ?? name}: ${value}` : "")).join("");

export function resetFields() {
  for (const field of $$(`form[data-body] :is(${FIELDS})`)) {
    if (drafts.has(field) || field.value === initial(field)) continue;
    field.value = initial(field);
    if (field === document.activeElement) field.select?.();
  }
}

// Loading

export let here; // the address of what is shown, which Back changes before the page does
let loads = 0;
let released = Promise.resolve();

// A button that moved between its press and its release would lose the click.
document.addEventListener("pointerdown", ({ target }) => {
  if (!target.closest("a, button")) return;
  released = new Promise((resolve) => {
    document.addEventListener("pointerup", () => setTimeout(resolve), { once: true });
    setTimeout(resolve, 2000);
  });
});

const parse = (html) => new DOMParser().parseFromString(html, "text/html");

async function ask(url, options = {}) {
  let response, text;
  try {
    response = await fetch(url, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) });
    text = await response.text();
  } catch {
    throw new Failure("The server did not answer. Check grader review and your tunnel.");
  }
  if (response.ok) return text;
  const isPage = response.headers.get("content-type")?.includes("html");
  const message = isPage ? $("#error", parse(text)).textContent : text.replaceAll("`", "");
  throw new Failure(message, { status: response.status });
}

async function fetchPage(url) {
  const page = parse(await ask(url));
  await released;
  return page;
}

function show(page) {
  const before = factsOf(document);
  loads += 1;
  for (const part of $$("[data-swapped]", page)) patch(document.getElementById(part.id), part);
  document.title = page.title;
  resetFields();
  // An answer that has just been opened counts as seen. One that changed while it was open does not.
  acknowledge((name) => !known.has(name) || (name.startsWith("answer/") && !(name in before)));
}

export function arrive(url, record = "replaceState") {
  here = new URL($("main").dataset.url ?? url, location.href).href;
  history[here === location.href ? "replaceState" : record](null, "", here);
  $("#group-list [aria-current]")?.scrollIntoView({ block: "nearest" });
  // So that Page Down scrolls the answer.
  if (document.activeElement === document.body) $("#answer")?.focus({ preventScroll: true });
}

// If a field that was in use has left the page, stop: the next letters would be taken as commands.
function checkStillThere(fields, message) {
  const gone = fields.filter((field) => field.matches(FIELDS) && !field.isConnected);
  const lost = gone.filter((field) => drafts.delete(field));
  if (gone.length) throw new Failure(message + quoted(lost), { gone: true });
}

export async function refresh() {
  const page = await fetchPage(here);
  const inUse = [...drafts.keys(), document.activeElement];
  show(page);
  checkStillThere(inUse, "Someone has removed what you were editing.");
}

export async function go(url, record = "pushState") {
  const page = await fetchPage(url);
  if (unsaved().length) {
    const step = () => (drafts.clear(), resetFields(), go(url));
    const message = `What you typed is not saved yet.${quoted(unsaved())}`;
    throw new Failure(message, { offer: { label: "Discard it and go on", step }, fields: unsaved() });
  }
  const [subject, focused] = [$("main").dataset.subject, document.activeElement];
  drafts.clear();
  show(page);
  for (const form of document.forms) form.reset();
  say("");
  if (!subject || subject !== $("main").dataset.subject) {
    for (const pane of [window, $("#answer"), $("#marking")]) pane?.scrollTo(0, 0);
  }
  arrive(url, record);
  checkStillThere([focused], "The box that you clicked is no longer on the page.");
}

// Saving

// The tab's own changes, as {id, url}. They outlast Back and a reload.
const undoable = () => JSON.parse(sessionStorage.undoable ?? "[]");

function setUndoable(id, url) {
  const others = undoable().filter((change) => change.id !== id);
  sessionStorage.undoable = JSON.stringify(url ? [...others, { id, url }].slice(-500) : others);
}

async function post(action, request) {
  const headers = { "content-type": "application/json" };
  const reply = JSON.parse(await ask(`do/${action}`, { method: "POST", headers, body: JSON.stringify(request) }));
  for (const [name, state] of Object.entries(reply.facts)) known.set(name, { state, since: 0 });
  return reply;
}

const isRefusal = (error) => error.status === 400 || error.status === 409;

// A request that got no answer may have been carried out, whatever a new server says to it later.
const unanswered = new Set();

async function refused(error, verb, id, step) {
  if (!(error.status < 500)) unanswered.add(id);
  const said = `${unanswered.has(id) ? "This may not be" : "Not"} ${verb}. ${error.message}`;
  say(unanswered.has(id) ? "Not confirmed" : `Not ${verb}`, "unsaved");
  if (!isRefusal(error)) return new Failure(said, { offer: { label: "Try again", step } });
  const conflict = error.status === 409;
  const more = conflict ? await refresh().catch((failure) => failure) : null;
  return new Failure(more ? `${said}\n${more.message}` : said, { conflict });
}

async function confirmed({ message }) {
  say(`✓ ${message}`, "done");
  await refresh().catch((error) => {
    throw error.gone ? error : new Failure(`Saved, but the page is out of date. ${error.message}`);
  });
  if (unsaved().includes(document.activeElement)) say("Not saved yet: press Enter");
  else if (unsaved().length) say(`✓ ${message}. What you typed is not saved yet`);
}

// The step that saves `request`, for a TA who acted at `when` on the page as it is now.
export function saving({ action, ...request }, when, fields = []) {
  const [id, url, names] = [crypto.randomUUID(), here, Object.keys(factsOf(document))];
  const sent = fields.map((field) => [field, field.value]);
  for (const field of fields) drafts.set(field, "sent");
  return async function step() {
    say("Saving…");
    setUndoable(id, url); // before it is sent, since the reply may be lost
    let reply;
    try {
      reply = await post(action, { ...request, id, seen: seen(names, when) });
    } catch (error) {
      if (isRefusal(error)) setUndoable(id);
      throw await refused(error, "saved", id, step);
    }
    if (!reply.undoable) setUndoable(id);
    for (const [field, value] of sent) if (field.value === value) drafts.delete(field);
    await confirmed(reply);
  };
}

export async function undo() {
  const last = undoable().at(-1);
  if (!last) return say("Nothing to undo");
  const assignment = new URL(last.url).searchParams.get("assignment");
  let reply;
  try {
    if (last.url !== here) await go(last.url);
    say("Undoing…");
    reply = await post("undo", { id: `undo ${last.id}`, of: last.id, assignment });
  } catch (error) {
    if (error.offer) throw error;
    if (isRefusal(error)) {
      setUndoable(last.id);
      if (undoable().length) error.message += " Undo again goes on to the change before it.";
    }
    throw await refused(error, "undone", `undo ${last.id}`, undo);
  }
  setUndoable(last.id);
  await confirmed(reply);
}

// Others' progress appears by itself. The open answer, its mark and the rubric are only flagged.
export async function poll(isBusy) {
  const before = loads;
  const isCurrent = () => loads === before && !isBusy();
  try {
    const page = document.hidden || isBusy() ? null : await fetchPage(here);
    if (page && isCurrent()) {
      for (const fresh of $$("[data-live]", page)) {
        const shown = document.getElementById(fresh.id);
        if (shown) patch(shown, fresh);
      }
      acknowledge(() => false);
      if ($("main", page).dataset.facts !== $("main").dataset.facts) $("#outdated").hidden = false;
      if ($("#status").matches(".offline")) say("");
    }
  } catch (error) {
    if (isCurrent() && error.status !== 400) say("Not connected", "unsaved offline");
  }
  setTimeout(poll, $("[data-impatient]") ? POLL_MS / 8 : POLL_MS, isBusy);
}
