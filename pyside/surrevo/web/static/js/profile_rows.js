// The profiler's rows: a prediction and its curves. A figure is drawn only while it is in view.

import { drawFigure } from "../../figures.js";

export class ProfileRows {
  #rows;
  #decimal;
  #figures = new Map();
  #stalePlots = new Set();
  #visiblePlots = new Set();

  constructor(profiler, decimal) {
    this.#rows = [...profiler.querySelectorAll(".profiler-response")];
    this.#decimal = decimal;
    const viewportObserver = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) {
        this.#visiblePlots[isIntersecting ? "add" : "delete"](target);
      }
      this.#draw(this.#visiblePlots);
    });
    for (const row of this.#rows) viewportObserver.observe(row.querySelector(".profiler-plot"));
    new ResizeObserver(() => this.#invalidate()).observe(profiler);
    addEventListener("beforeprint", () => this.#draw(this.#stalePlots));
  }

  /** Shows the `rows` of a profile, which are in the order of the page's. */
  show(rows) {
    for (const [index, { value, interval, tag, tone, figure }] of rows.entries()) {
      const row = this.#rows[index];
      row.querySelector(".value").textContent = value;
      row.querySelector(".interval").textContent = interval;
      Object.assign(row.querySelector(".tag"), { textContent: tag, className: `tag ${tone}` });
      this.#figures.set(row.querySelector(".profiler-plot"), figure);
    }
    this.#invalidate();
  }

  #invalidate() {
    this.#stalePlots = new Set(this.#figures.keys());
    this.#draw(this.#visiblePlots);
  }

  #draw(plots) {
    for (const plot of plots.intersection(this.#stalePlots)) {
      this.#stalePlots.delete(plot);
      const { data, layout } = this.#figures.get(plot);
      drawFigure(plot, { data, layout: { ...layout, height: plot.clientHeight } }, this.#decimal);
    }
  }
}
