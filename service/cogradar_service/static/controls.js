// The simulator's controls.

import { byId, setOptions } from "./dom.js";

const ECHO_MS = 5000;

/** What the user last asked for, until the simulator echoes it. Or a late echo would undo a quick second press. */
export class Request {
  ask(value) {
    Object.assign(this, { value, at: performance.now() });
    return value;
  }

  or(echo) {
    if (JSON.stringify(echo) === JSON.stringify(this.value) || performance.now() - this.at > ECHO_MS) this.value = undefined;
    return this.value ?? echo;
  }
}

export class Controls {
  #snr = new Request();
  #paused = new Request();
  #slowdown = new Request();

  constructor(send) {
    byId("scenario").onchange = (event) => {
      for (const request of [this.#snr, this.#paused]) request.ask(undefined);
      send({ scenario: event.target.value });
    };
    byId("snr").oninput = (event) => send({ snr_db: this.#snr.ask(event.target.valueAsNumber) });
    byId("slowdown").onchange = (event) => send({ slowdown: this.#slowdown.ask(Number(event.target.value)) });
    byId("pause").onclick = () => send({ paused: this.#paused.ask(!this.#paused.or(this.truth.paused)) });
    byId("step").onclick = () => send({ paused: this.#paused.ask(true), step: true });
  }

  /** A reflector's SNR is counted after integration, so it runs higher. */
  show(truth, radar) {
    this.truth = truth;
    byId("truth-key").hidden = !truth;
    byId("truth-key").textContent = truth?.controllable ? "truth: drag it" : "truth";
    byId("controls").hidden = !truth?.controllable;
    if (!truth?.controllable) return;
    if (document.activeElement !== byId("scenario")) setOptions(byId("scenario"), truth.scenarios, truth.scenario);
    [byId("snr").min, byId("snr").max] = radar?.config.waveform ? [0, 70] : [-20, 30];
    const level = truth.sources.find((source) => source.role === "target")?.snr_db;
    byId("snr").value = this.#snr.or(level) ?? byId("snr").value;
    byId("snr-value").value = `${byId("snr").value} dB`;
    const slowdown = String(this.#slowdown.or(truth.slowdown));
    if (byId("slowdown").value !== slowdown) byId("slowdown").value = slowdown;
    byId("pause").textContent = this.#paused.or(truth.paused) ? "Resume" : "Pause";
  }
}
