// Draws each chart as a still picture, in which nothing can be clicked, run or fetched.
(async () => {
  const NEEDS_A_MAP = /^(scatter|density)(geo|map)|^choropleth/;
  const COUNTS = /^(nbins[xy]|ncontours|nticks|rows|columns)$/;
  const side = (wanted, usual) => Math.min(Math.max(Number(wanted) || usual, 100), 3000);

  async function picture(text) {
    // A few bytes could otherwise ask for a billion bins.
    const bounded = (key, value) => (COUNTS.test(key) && value > 1000 ? 1000 : value);
    const { data, layout } = JSON.parse(text, bounded);
    if (data.some((trace) => NEEDS_A_MAP.test(trace.type))) {
      return [note("This chart is not shown: it needs a map, and nothing is ever fetched.")];
    }
    // The same chart, without the need for a graphics card.
    for (const trace of data) trace.type = trace.type?.replace(/^(scatter(polar)?)gl$/, "$1");
    const size = { width: side(layout?.width, 700), height: side(layout?.height, 450) };
    const image = Object.assign(new Image(), { className: "figure", alt: "A Plotly chart" });
    image.src = await Plotly.toImage({ data, layout: layout ?? {} }, { format: "svg", ...size });
    const linked = layout?.images?.some(({ source }) => !String(source).startsWith("data:"));
    return linked ? [image, note("A picture in this chart is left out: it is at an address.")] : [image];
  }

  function note(textContent) {
    return Object.assign(document.createElement("p"), { className: "left-out", textContent });
  }

  for (const place of document.querySelectorAll("[data-chart]")) {
    const drawn = picture(place.dataset.chart || window.name);
    const failed = () => [note("This chart is not shown: it could not be drawn.")];
    place.replaceChildren(...(await drawn.catch(failed)));
  }
})();
