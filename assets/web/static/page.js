// One socket carries the conversation; a call adds WebRTC audio to it, and may come and go.

import { showDraft, showNote, showPhrase, showTurn, withdrawReply, wording } from "./log.js";

const button = document.getElementById("call");
const status = document.getElementById("status");
const words = document.getElementById("words");
const speaker = document.getElementById("speaker");
const atRest = { status: status.textContent, button: button.lastElementChild.textContent };

let link = null; // resolves to the socket, once the server has named the visit
let token = "";
let call = null;
let calls = 0;

function connect() {
  const current = (link ??= new Promise((resolve, reject) => {
    const address = new URL(`talk?visit=${token}`, location.href);
    address.protocol = address.protocol.replace("http", "ws");
    const socket = new WebSocket(address);
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.kind === "ready") resolve(socket);
      else handlers[message.kind]?.(message, socket);
    };
    socket.onclose = () => {
      reject(new Error("closed"));
      if (link !== current) return;
      link = null;
      endCall("call_ended");
    };
  }));
  return current;
}

const handlers = {
  visit(message) {
    if (token) showNote("restarted");
    token = message.token;
  },
  phrase({ who, text }) {
    if (call && !call.captioned) withdrawReply();
    if (call) call.captioned = true;
    showPhrase(who, text);
  },
  draft: ({ text }) => showDraft(text),
  turn: ({ text }) => showTurn(text),
  speaking: ({ who }) => call && showSpeaker(who),
  answer: (message) => message.call === call?.number && call.peer.setRemoteDescription({ type: "answer", sdp: message.sdp }),
  busy: () => endCall("busy"),
  call_ended: (message) => message.call === call?.number && endCall("call_ended"),
  ended(_, socket) {
    endCall(null);
    showNote("ended");
    link = null;
    token = "";
    socket.close();
  },
};

function showSpeaker(who) {
  if (who) document.body.dataset.speaker = who === "caller" ? "caller" : "agent";
  else delete document.body.dataset.speaker;
  const key = !who ? "listening" : who === "caller" ? "caller_speaks" : "agent_speaks";
  status.textContent = wording(key).replace("{agent}", () => who);
}

async function startCall() {
  const mine = (call = { number: ++calls, peer: null, microphone: null, captioned: false });
  button.classList.add("live");
  button.lastElementChild.textContent = wording("hang_up");
  status.textContent = wording("connecting");
  let failure = "no_microphone";
  try {
    mine.microphone = await navigator.mediaDevices.getUserMedia({ audio: true });
    failure = "offline";
    const socket = await connect();
    if (call !== mine) return release(mine);
    failure = "call_ended";
    const peer = (mine.peer = new RTCPeerConnection());
    const [track] = mine.microphone.getAudioTracks();
    track.onended = () => hangUp("no_microphone");
    peer.addTrack(track);
    peer.ontrack = (event) => (speaker.srcObject = new MediaStream([event.track]));
    peer.onconnectionstatechange = () => {
      if (call === mine && ["disconnected", "failed"].includes(peer.connectionState)) hangUp("call_ended");
    };
    await peer.setLocalDescription();
    socket.send(JSON.stringify({ kind: "call", call: mine.number, sdp: peer.localDescription.sdp }));
  } catch {
    if (call === mine) endCall(failure);
    else release(mine);
  }
}

function release({ peer, microphone }) {
  peer?.close();
  microphone?.getTracks().forEach((track) => track.stop());
}

function endCall(note) {
  if (!call) return;
  release(call);
  call = null;
  showSpeaker("");
  showDraft("");
  status.textContent = atRest.status;
  button.classList.remove("live");
  button.lastElementChild.textContent = atRest.button;
  if (note) showNote(note);
  words.focus();
}

function hangUp(note) {
  endCall(note);
  link?.then((socket) => socket.send(JSON.stringify({ kind: "hang_up" })));
}

button.onclick = () => (call ? hangUp("call_ended") : startCall());

document.getElementById("chat").onsubmit = async (event) => {
  event.preventDefault();
  const text = words.value.trim();
  if (!text) return;
  words.value = "";
  try {
    (await connect()).send(JSON.stringify({ kind: "say", text }));
    showTurn(text);
  } catch {
    words.value ||= text;
    showNote("offline");
  }
};

connect().catch(() => showNote("offline"));
