// The server renders every page. This sends changes, swaps pages in, and reads the keyboard.
//   data-body     a request, merged over those of the enclosing elements and a form's fields
//   data-key      the key that presses or focuses an element
//   data-instant  a form that saves when a changed field is left
//   data-swapped  replaced when a page loads; data-live is also replaced on a timer
"use strict";

const POLL_MS = 4000;
const TIMEOUT_MS = 45000; // longer than the server waits for the gradebook
const FIELDS = "input, textarea, select";
const TYPING_KEY = /^(.|Arrow.*|Enter|Tab|Backspace|Escape)$/u;

const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
const keyed = (key) => $(`[data-key="${CSS.escape(key)}"]:not([hidden] *)`);
const initial = (field) => field.defaultValue ?? $("[selected]", field).value;
const edited = (root) => $$(`form[data-body] :is(${FIELDS})`, root).filter((field) => field.value !== initial(field));

const undoable = [];
let queue = [];
let loads = 0;
let retry = null;
let pointing = false;

class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

// Steps run one at a time, each on the page that the last one left, however fast the typing.
async function enqueue(step) {
  queue.push(step);
  if (queue.length > 1) return;
  document.body.ariaBusy = "true";
  while (queue.length) {
    try {
      await queue[0]();
      queue.shift();
    } catch (error) {
      const dropped = queue.slice(1).some((next) => next !== flush) ? "\nWhat you pressed after that was ignored." : "";
      queue = [];
      fail(error.message + dropped);
    }
  }
  document.body.ariaBusy = "false";
}

function say(message, kind = "") {
  $("#status").textContent = message;
  $("#status").className = kind;
}

function fail(message) {
  $("#failure p").textContent = message;
  $("#retry").hidden = !retry;
  $("#failure").hidden = false;
}

function dismiss() {
  $("#failure").hidden = true;
  retry = null;
}

const parse = (html) => new DOMParser().parseFromString(html, "text/html");

async function ask(url, options = {}) {
  let response, text;
  try {
    response = await fetch(url, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) });
    text = await response.text();
  } catch {
    throw new Refusal("The server did not answer. Check `grader review` and your tunnel.");
  }
  if (response.ok) return text;
  const isPage = response.headers.get("content-type")?.includes("html");
  throw new Refusal(isPage ? $("#error", parse(text)).textContent : text, response.status);
}

async function load(url, { moving = false, sent = [] } = {}) {
  const page = parse(await ask(url));
  const focused = document.activeElement;
  const typed = moving ? [] : edited().filter((field) => !sent.includes(field));
  const opened = $$("details[open]").map((details) => details.id);
  const panes = moving ? ["#group-list"] : ["#group-list", ".answer", ".marking"];
  const scrolled = panes.map((pane) => [pane, $(pane)?.scrollTop]);
  loads += 1;
  for (const part of $$("[data-swapped]", page)) document.getElementById(part.id).replaceWith(part);
  document.title = page.title;
  history[moving ? "pushState" : "replaceState"](null, "", $("main").dataset.url ?? url);

  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  for (const field of typed) successor(field).value = field.value;
  for (const [pane, top] of scrolled) $(pane)?.scrollTo(0, top);
  if (moving) scrollTo(0, 0);
  successor(focused).focus({ preventScroll: true });
  arrive();
}

function arrive() {
  $("#group-list [aria-current]")?.scrollIntoView({ block: "nearest" });
  // So that Page Down scrolls the answer.
  if (document.activeElement === document.body) $(".answer")?.focus({ preventScroll: true });
}

async function save({ action, ...body }, { fields = [], undoing = false } = {}) {
  const subject = $("main").dataset.subject;
  say("Saving…");
  let done;
  try {
    const headers = { "content-type": "application/json" };
    done = JSON.parse(await ask(`/do/${action}`, { method: "POST", headers, body: JSON.stringify(body) }));
  } catch (error) {
    say("Not saved", "unsaved");
    const again = () => save({ action, ...body }, { fields, undoing });
    retry = error.status < 500 && error.status !== 401 ? null : again;
    const typed = fields.filter((field) => field.value);
    const yours = typed.map((field) => `\nYour ${field.name}: ${field.value}`).join("");
    for (const field of fields) field.dataset.refused = "";
    if (error.status === 409) await load(location.href, { sent: fields });
    throw new Error(`Not saved. ${error.message.replaceAll("`", "")}${yours}`);
  }
  if (done.undo && !undoing) undoable.push({ request: done.undo, url: location.href });
  say(`✓ ${undoing ? "Undone" : done.message}`, "saved");
  await load(location.href, { sent: fields }).catch((error) => {
    throw new Error(`Saved, but the page is out of date. ${error.message}`);
  });
  if ($("main").dataset.subject !== subject) {
    throw new Error("Saved, but this answer has just changed. Look again.");
  }
}

async function undo() {
  const last = undoable.at(-1);
  if (!last) return say("Nothing to undo");
  if (last.url !== location.href) await load(last.url, { moving: true });
  await save(undoable.pop().request, { undoing: true });
}

function requestOf(element) {
  const holder = element?.closest("[data-body]");
  return holder ? { ...requestOf(holder.parentElement), ...JSON.parse(holder.dataset.body) } : {};
}

// An earlier step may have replaced the element that was clicked or typed in.
function successor(element) {
  if (element.isConnected) return element;
  return document.getElementById(element.id) ?? keyed(element.dataset.key ?? "") ?? element;
}

async function submit(field) {
  const { form } = successor(field);
  if (form.contains(document.activeElement)) document.activeElement.blur();
  if (form.matches("[data-instant]") && !edited(form).length) return;
  const fields = $$(FIELDS, form);
  const values = Object.fromEntries(fields.map(({ name, value }) => [name, value]));
  await save({ ...requestOf(form), ...values }, { fields });
}

// Saves the fields that were changed and then left.
async function flush() {
  for (const field of edited()) {
    const left = field.form.matches("[data-instant]") && !field.form.contains(document.activeElement);
    if (left && !("refused" in field.dataset)) await submit(field);
  }
}

async function activate(element) {
  if (element.matches(FIELDS)) {
    element.focus();
    if (element.matches("input")) element.select();
    else element.setSelectionRange?.(element.value.length, element.value.length);
  } else if (element.matches("summary, [target]")) {
    element.click();
    $(FIELDS, element.parentElement)?.focus();
  } else if (element.matches("a")) await load(element.href, { moving: true });
  else if (element.matches("[data-undo]")) await undo();
  else await save(requestOf(element));
}

// A key that was pressed while the page was busy may turn out to be meant for a field.
async function press(key) {
  const field = document.activeElement;
  if (!field.matches("input, textarea")) {
    await flush();
    if (keyed(key)) await activate(keyed(key));
  } else if (key === "Enter") {
    if (field.form.reportValidity()) await submit(field);
  } else if (key === "Escape") field.blur();
  else if (key === "Tab") field.nextElementSibling?.focus();
  else if (key === "Backspace") document.execCommand("delete");
  else if (key.length === 1) document.execCommand("insertText", false, key);
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const { key, target } = event;
  pointing = false;
  if (!$("#failure").hidden) {
    // Nothing more is marked until the failure has been seen.
    if (key === "Escape") dismiss();
  } else if (target.matches(FIELDS)) {
    if (key === "Escape") target.blur();
    if (key === "Enter" && !event.shiftKey && target.form.matches("[data-body]")) {
      event.preventDefault();
      target.form.requestSubmit();
    }
  } else if (queue.length ? TYPING_KEY.test(key) : keyed(key)) {
    event.preventDefault();
    if (!event.repeat || (key.startsWith("Arrow") && !queue.length)) enqueue(() => press(key));
  }
});

document.addEventListener("click", (event) => {
  const element = event.target.closest("a[href^='/']:not([target]), button[type='button']");
  pointing = false;
  enqueue(flush);
  if (!element || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const again = element.id === "retry" && retry;
  dismiss();
  if (again) enqueue(again);
  else if (element.dataset.forget) setName(element.dataset.forget, "");
  else if (!element.closest("#failure")) enqueue(() => activate(successor(element)));
});

function setName(cookie, name) {
  document.cookie = `${cookie}=${encodeURIComponent(name)}; Path=/; SameSite=Strict; Max-Age=31536000`;
  location.reload();
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-body], [data-remember]")) return;
  event.preventDefault();
  if (form.dataset.remember) return setName(form.dataset.remember, form.elements.name.value);
  dismiss();
  enqueue(() => submit($(FIELDS, form)));
});

document.addEventListener("input", ({ target }) => {
  if (!target.form?.matches("[data-body]")) return;
  delete target.dataset.refused;
  if (target.matches("select")) target.form.requestSubmit();
  else say("Not saved yet: press Enter");
});

// Saving between a button's press and its release would swap the button away and lose the click.
document.addEventListener("pointerdown", () => (pointing = true));
document.addEventListener("focusout", ({ target }) => {
  if (!pointing && target.form) setTimeout(() => enqueue(flush));
});

addEventListener("popstate", () => location.reload());
addEventListener("beforeunload", (event) => {
  if (queue.length || edited().length || retry) event.preventDefault();
});

// Others' progress appears by itself. The open answer and its mark never change under the TA.
async function poll() {
  const before = loads;
  try {
    const page = document.hidden || queue.length ? null : parse(await ask(location.href));
    if (page && loads === before && !queue.length) {
      for (const fresh of $$("[data-live]", page)) {
        const shown = document.getElementById(fresh.id);
        if (shown && shown.innerHTML !== fresh.innerHTML) shown.replaceChildren(...fresh.childNodes);
      }
      const state = (root) => $("#mark", root).dataset.body + $("#mark", root).dataset.state;
      if ($("#mark", page)) $("#outdated").hidden = state(page) === state(document);
      if ($("#status").matches(".offline")) say("");
    }
  } catch (error) {
    if (error.status !== 400) say("Not connected", "unsaved offline");
  }
  setTimeout(poll, $("[data-impatient]") ? POLL_MS / 8 : POLL_MS);
}

const address = new URL(location.href);
if (address.searchParams.has("token")) {
  // The cookie holds it now; in the address it would end up in screenshots and bookmarks.
  address.searchParams.delete("token");
  location.replace(address);
} else {
  history.replaceState(null, "", $("main").dataset.url ?? location.href);
  arrive();
  setTimeout(poll, POLL_MS / 4);
}
