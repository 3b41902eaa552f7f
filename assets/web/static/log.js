// The captions and messages. Everything goes in as text, never as markup.

const log = document.getElementById("log");
const notes = document.getElementById("notes").content;
let speech = null; // the bubble that an agent's next phrase joins
let draft = null; // the caller's words so far

export const wording = (key) => notes.querySelector(`[data-note="${key}"]`).textContent;

function append(element) {
  log.append(element);
  log.scrollTop = log.scrollHeight;
  return element;
}

function bubble(who, text) {
  const line = document.createElement("p");
  const name = document.createElement("b");
  line.className = who === "caller" ? "line caller" : "line";
  line.dataset.who = who;
  name.textContent = who === "caller" ? wording("caller") : who;
  line.append(name, text);
  return append(line);
}

export function showPhrase(who, text) {
  if (speech?.dataset.who === who) speech.append(` ${text}`);
  else speech = bubble(who, text);
  log.scrollTop = log.scrollHeight;
}

export function showDraft(text) {
  draft?.remove();
  draft = text ? bubble("caller", text) : null;
  draft?.classList.add("draft");
  draft?.setAttribute("aria-hidden", "true");
}

export function showTurn(text) {
  showDraft("");
  bubble("caller", text);
  speech = null;
}

export function showNote(key) {
  if (log.lastElementChild?.dataset.note === key) return;
  const note = document.createElement("p");
  note.className = "note";
  note.dataset.note = key;
  note.textContent = wording(key);
  append(note);
  speech = null;
}

// A call opens by saying the latest reply, so its captions take the place of that bubble.
export function withdrawReply() {
  speech?.remove();
  speech = null;
}
