// The map of one result over two inputs, at the profiler's settings.

import { drawFigure } from "../../figures.js";

const DELAY_MS = 250;

export class ContourMap {
  #section = document.getElementById("map");
  #plot = document.getElementById("map-plot");
  #caption = document.getElementById("map-caption");
  #response = document.getElementById("map-response");
  #axes = [...document.querySelectorAll(".map-axis")];
  #requestMap;
  #decimal;
  #figure = null;
  /** Empty until the server has chosen the default pair. */
  #pair = [];
  #isPairChosen = false;
  #defaultCaption = "";
  #timer;
  #requestCount = 0;

  /** `requestMap` sends the choice of result and inputs, with the current settings. */
  constructor(requestMap, decimal) {
    this.#requestMap = requestMap;
    this.#decimal = decimal;
    this.#section.addEventListener("change", ({ target }) => {
      this.#isPairChosen ||= target !== this.#response;
      this.#pair = this.#isPairChosen ? this.#axes.map((select) => select.selectedIndex) : [];
      this.#defaultCaption = "";
      this.scheduleUpdate(0);
    });
    new ResizeObserver(() => this.#draw()).observe(this.#section);
  }

  /** Updates the map once the settings have been unchanged for `delay` milliseconds. */
  scheduleUpdate(delay = DELAY_MS) {
    const requestNumber = ++this.#requestCount;
    this.#section.ariaBusy = "true";
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#update(requestNumber), delay);
  }

  async #update(requestNumber) {
    const { figure, pair, caption } = await this.#requestMap({
      response: this.#response.selectedIndex,
      pair: this.#pair,
    }).catch((error) => ({ figure: null, pair: this.#pair, caption: error.message }));
    if (requestNumber !== this.#requestCount) return;
    if (figure && !this.#pair.length) this.#defaultCaption = caption;
    this.#pair = pair;
    for (const [dimension, index] of pair.entries()) this.#axes[dimension].selectedIndex = index;
    this.#caption.textContent = caption || this.#defaultCaption;
    this.#figure = figure;
    this.#plot.hidden = !figure;
    this.#draw();
    this.#section.ariaBusy = "false";
  }

  #draw() {
    if (!this.#figure) return;
    const layout = { ...this.#figure.layout, height: this.#plot.clientHeight };
    drawFigure(this.#plot, { ...this.#figure, layout }, this.#decimal);
  }
}
