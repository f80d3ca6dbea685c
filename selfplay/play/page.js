// Draws what the server sends and knows no rules. Text only ever goes in as text, never as markup.

const LIKELIEST = 5;
const LETTERS = "abcdefgh";
const $ = (id) => document.getElementById(id);
let shown = null;
let queue = Promise.resolve();
let waiting = 0;

function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

const percent = (share) => `${Math.round(100 * share)}%`;
const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
const buttonOf = (action, within) => within.querySelector(`[data-action="${action}"]`);
const advised = (action) => shown.advice?.moves.find((move) => move.action === action);

function sized(element, share) {
  element.style.setProperty("--share", share);
  return element;
}

async function ask(request) {
  const response = await fetch("game", { method: "POST", body: JSON.stringify(request) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  const before = shown;
  shown = answer;
  if (answer.opponents) listOpponents(answer.opponents);
  drawStage(before);
  drawSide();
}

// The reply is asked for apart, so that the person's move shows while the agent thinks.
function send(request) {
  document.body.ariaBusy = ++waiting > 0;
  queue = queue.then(async () => {
    try {
      $("error").hidden = true;
      await ask(request);
      if (!shown.yours && !shown.over) await ask({ do: "reply" });
    } catch (error) {
      const lost = error instanceof TypeError;
      $("error").textContent = lost ? "No answer: is selfplay play still running?" : error.message;
      $("error").hidden = false;
      if (shown) drawSide();
    }
    document.body.ariaBusy = --waiting > 0;
  });
}

// A second click must not become a move in a position that the person has yet to see.
function move(request) {
  if (!waiting) send(request);
}

function moveButton(action, className, ...children) {
  const button = make("button", className, ...children);
  const legal = shown.actions.find((move) => move.action === action);
  button.dataset.action = action;
  button.disabled = !legal;
  if (legal) button.ariaLabel = legal.name;
  button.onclick = () => move({ do: "play", action });
  return button;
}

function board(scene, before) {
  const grid = make("div", `board ${scene.kind}`);
  const width = scene.cells[0].length;
  const last = shown.log.at(-1)?.action;
  const old = before?.scene.cells;

  function piece(row, column, latest) {
    const seat = scene.cells[row][column];
    const element = make("span", seat < 0 ? "hole" : `piece seat${seat}`);
    element.classList.toggle("won", scene.winning.some(([r, c]) => r === row && c === column));
    element.classList.toggle("latest", latest);
    element.classList.toggle("fresh", seat >= 0 && Boolean(old) && old[row][column] !== seat);
    element.style.setProperty("--row", row);
    return element;
  }

  function odds(action) {
    const share = advised(action)?.probability;
    return share === undefined ? "" : sized(make("span", "odds", percent(share)), share);
  }

  if (scene.kind === "rack") {
    for (let column = 0; column < width; column++) {
      const top = scene.cells.findIndex((cells) => cells[column] >= 0);
      const latest = column === last ? top : -1;
      const pieces = scene.cells.map((_, row) => piece(row, column, row === latest));
      const parts = [make("span", "above", odds(column)), make("span", "slots", ...pieces)];
      grid.append(moveButton(column, "", ...parts, make("span", "letter", LETTERS[column])));
    }
  } else {
    scene.cells.flat().forEach((_, cell) => {
      const [row, column] = [Math.floor(cell / width), cell % width];
      const name = row && column ? "" : make("span", "edge", LETTERS[column], row + 1);
      grid.append(moveButton(cell, "", piece(row, column, cell === last), odds(cell), name));
    });
  }
  grid.style.setProperty("--width", width);
  grid.classList.add(`as${shown.side}`);
  return scene.kind === "discs" ? [grid, tally(scene)] : [grid];
}

function tally(scene) {
  const count = (seat) => scene.cells.flat().filter((cell) => cell === seat).length;
  const part = (name, seat) => make("span", "", dot(seat), `${name} ${count(seat)}`);
  return make("p", "tally", ...shown.sides.map(part));
}

const dot = (seat) => make("i", `dot seat${seat}`);

function cards(scene) {
  function card(face) {
    if (face === "?") return make("div", "card down");
    const colour = face[1] === "♥" ? "card red" : "card";
    return make("div", colour, make("b", "", face[0]), make("span", "", face[1]));
  }
  const chip = (amount, label) => make("div", "stake", make("b", "", amount), label);
  const hand = (seat, id, name) => {
    const row = make("div", "hand", make("span", "who", name), card(scene.hands[seat]));
    row.append(chip(scene.stakes[seat], "staked"));
    row.id = id;
    return row;
  };
  const pot = chip(scene.stakes[0] + scene.stakes[1], "pot");
  const middle = scene.public.length
    ? make("div", "hand", make("span", "who", "Table"), ...scene.public.map(card), pot)
    : make("div", "hand", make("span"), pot);
  const hands = [hand(1 - shown.side, "theirs", "Agent"), middle, hand(shown.side, "ours", "You")];
  return [make("div", "felt", ...hands)];
}

function plain() {
  if (!shown.picture) return [make("pre", "", shown.text)];
  return [Object.assign(make("img"), { src: shown.picture, alt: "The game as you see it" })];
}

function vector({ choices, reals }) {
  const inputs = choices.map((options) => make("select", "", ...options.map((o) => new Option(o))));
  for (let real = 0; real < reals; real++) {
    const range = { type: "range", min: -1, max: 1, step: 0.01, value: 0 };
    inputs.push(Object.assign(make("input"), range));
  }
  const button = make("button", "primary", "Move");
  button.onclick = () => move({ do: "play", action: inputs.map((input) => Number(input.value)) });
  return [...inputs.map((input, at) => make("label", "", `${at + 1} `, input)), button];
}

function drawStage(before) {
  const { scene, advice } = shown;
  const focused = document.activeElement.dataset.action;
  document.body.dataset.kind = scene?.kind ?? "plain";
  document.title = `selfplay: ${shown.game}`;
  $("game").textContent = shown.game;
  $("status").textContent = shown.status;
  $("status").className = shown.over ? "over" : "";
  const draw = !scene ? plain : scene.kind === "cards" ? cards : board;
  $("view").replaceChildren(...draw(scene, before));
  $("words").hidden = !shown.picture;
  $("words").lastChild.textContent = shown.text;

  const offBoard = shown.actions.filter(({ action }) => !buttonOf(action, $("view")));
  const buttons = offBoard.map(({ action, name }) => {
    const share = advised(action)?.probability;
    const odds = share === undefined ? "" : make("small", "", percent(share));
    return moveButton(action, "", name, odds);
  });
  $("actions").replaceChildren(...(shown.controls ? vector(shown.controls) : buttons));
  $("advice").hidden = !advice;
  $("advice").textContent = [
    advice?.moves.length ? "Percentages show how the agent would play in your place." : "",
    advice?.value == null ? "" : `It values your position at ${signed(advice.value)}.`,
  ].join(" ");
  buttonOf(focused, document)?.focus({ preventScroll: true });
}

function listOpponents(opponents) {
  $("opponent").replaceChildren();
  let parent = $("opponent");
  opponents.forEach(([group, name], number) => {
    if (group && parent.label !== group) {
      parent = $("opponent").appendChild(Object.assign(make("optgroup"), { label: group }));
    }
    parent.append(new Option(name, number));
  });
}

function drawSide() {
  $("opponent").value = shown.opponent;
  $("simulations").value = shown.simulations;
  $("simulations").max = shown.most_simulations;
  for (const part of document.querySelectorAll(".search")) part.hidden = !shown.most_simulations;
  $("insight").checked = shown.insight;
  $("undo").disabled = !shown.can_undo;
  $("delegate").disabled = !shown.can_advise;
  $("sides").replaceChildren(
    ...shown.sides.map((name, side) => {
      const button = make("button", "", dot(side), name);
      button.ariaPressed = side === shown.side;
      button.disabled = !shown.open_sides.includes(side);
      button.onclick = () => side === shown.side || send({ do: "begin", side });
      return button;
    }),
  );

  $("thought").hidden = !shown.thought && !shown.withheld;
  $("thought").replaceChildren(make("h2", "", "The agent's last move"), ...reasons(shown.thought));
  $("history").hidden = !shown.log.length;
  $("log").replaceChildren(...shown.log.map(({ seat, name }) => {
    return Object.assign(make("li", "", dot(seat), name), { title: shown.sides[seat] });
  }));
  $("log").scrollTop = $("log").scrollHeight;
}

function reasons(thought) {
  if (!thought) {
    return [make("p", "note", "Hidden until the game ends: its odds would tell what it knows.")];
  }
  const row = (className, name, bar, text) =>
    make("div", className, make("span", "", name), make("div", "track", bar), make("b", "", text));
  const rows = thought.moves
    .filter((m, rank) => (rank < LIKELIEST && m.probability) || m.action === thought.action)
    .map(({ action, name, probability }) => {
      const className = action === thought.action ? "line chosen" : "line";
      return row(className, name, sized(make("i"), probability), percent(probability));
    });
  if (thought.value !== null) {
    const share = Math.min(1, Math.abs(thought.value) / shown.max_return);
    const bar = sized(make("i", thought.value < 0 ? "behind" : "ahead"), share);
    rows.push(row("line value", "Its value", bar, signed(thought.value)));
  }
  return rows;
}

function choose() {
  if (!$("simulations").reportValidity()) return;
  const [opponent, simulations] = [$("opponent").value, $("simulations").value].map(Number);
  send({ do: "choose", opponent, simulations });
}

$("opponent").onchange = $("simulations").onchange = choose;
$("insight").onchange = () => send({ do: "show", insight: $("insight").checked });
$("begin").onclick = () => send({ do: "begin", side: shown.side });
$("undo").onclick = () => send({ do: "undo" });
$("delegate").onclick = () => move({ do: "delegate" });
send({ do: "look" });
