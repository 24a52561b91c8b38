// The controls of the page. `receivers` and `episodes` are written into it by Python.
"use strict";

const byId = (id) => document.getElementById(id);
const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(4);
const weightBoxes = [];
let trajectory;

function shape(parent, name, attributes, text = "") {
  const element = parent.appendChild(document.createElementNS(parent.namespaceURI, name));
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

function bar(parent, x, width, baseline, height, kind) {
  shape(parent, "rect", { x, width, y: baseline - Math.max(height, 0), height: Math.abs(height), class: kind });
}

function drawHistory() {
  const { history } = trajectory.episode;
  const peak = Math.max(...history.map(Math.abs));
  byId("history").setAttribute("points", history.map((value, step) => `${5 + 10 * step},${25 - (22 * value) / peak}`));
}

function drawMemory() {
  const chart = byId("memory");
  const { state } = trajectory.episode;
  const rows = { truth: state, estimate: trajectory.receiver.estimate(), disturbed: trajectory.memory };
  const scale = 70 / Math.max(0.15, ...Object.values(rows).flat().map(Math.abs));
  chart.replaceChildren();
  Object.entries(rows).forEach(([kind, row], place) =>
    row.forEach((value, branch) => bar(chart, 4 + 30 * branch + 8 * place, 7, 75, scale * value, kind)),
  );
  state.forEach((_, branch) => shape(chart, "text", { x: 15 + 30 * branch, y: 160 }, branch));
}

function drawReads() {
  byId("reads").replaceChildren();
  trajectory.reads.forEach(({ gate, threshold, reading, reply }, index) => {
    const row = byId("reads").insertRow();
    const answer = trajectory.wiring.graded ? signed(reply) : reply > 0 ? "above" : "below";
    for (const text of [index || "opening", "", signed(threshold), signed(reading), answer]) {
      row.insertCell().textContent = text;
    }
    const chart = row.cells[1].appendChild(byId("gate").content.firstElementChild.cloneNode());
    gate.forEach((value, branch) => bar(chart, 8 * branch, 7, 22, Math.max(0.5, 22 * value), "estimate"));
  });
}

function draw() {
  drawHistory();
  drawMemory();
  drawReads();
  const left = trajectory.remaining;
  byId("read").disabled = left === 0;
  byId("read").textContent = left ? `Next read (${left} left)` : "No reads left";
  byId("ask").disabled = left > 0;
  byId("answer").textContent = left ? "Finish the reads first. The receiver never learns the question." : "";
}

function restart() {
  const { weights, wiring } = receivers[byId("model").value];
  trajectory = new Trajectory(weights, wiring, episodes[byId("episode").value]);
  draw();
}

function ask() {
  const weights = weightBoxes.map((box) => box.valueAsNumber);
  if (!weights.every(Number.isFinite) || !weights.some(Boolean)) {
    byId("answer").textContent = "Give every branch a number, and at least one a number other than zero.";
    return;
  }
  const question = unit(weights);
  const [answer, truth] = [trajectory.ask(question), dot(question, trajectory.episode.state)];
  byId("answer").textContent = `Answer ${signed(answer)}, truth ${signed(truth)}, error ${signed(answer - truth)}`;
}

for (const name of Object.keys(receivers)) byId("model").add(new Option(name.replace("_", " "), name));
for (const name of Object.keys(episodes)) byId("episode").add(new Option(name));
Object.values(episodes)[0].state.forEach((_, branch) => {
  const label = shape(byId("question"), "label", {}, branch);
  weightBoxes.push(shape(label, "input", { type: "number", step: "any", value: branch === 0 ? 1 : 0 }));
});
byId("model").onchange = byId("episode").onchange = byId("restart").onclick = restart;
byId("ask").onclick = ask;
byId("read").onclick = () => {
  trajectory.read();
  draw();
};
restart();
