// The report is whole without this script, which phones' previews do not run.
const find = (id) => document.getElementById(id);
const percent = (share) => `${Math.floor(share * 1000 + 1e-6) / 10}%`; // never up, to a target that is not met

const rule = find("rule");
if (rule) {
  rule.hidden = false;
  rule.addEventListener("input", () => {
    const ticked = [...rule.querySelectorAll(":checked")];
    const count = ticked.reduce((sum, box) => sum + Number(box.value), 0);
    const share = count / Number(rule.dataset.total);
    const target = rule.elements.target.value / 100;
    find("ready-share").textContent = percent(share);
    find("ready-count").textContent = count.toLocaleString("en");
    find("ready-stages").textContent = ticked.map((box) => box.dataset.stage).join(" or ") || "no stage";
    find("target").textContent = `target ${percent(target)}`;
    find("gauge").style.cssText = `--ready:${share * 100}%;--target:${target * 100}%`;
    find("verdict").textContent = share >= target ? "Ready" : "Not yet";
    find("verdict").className = share >= target ? "pill good" : "pill warn";
  });
}

// The chart frames the part of the row that the strip shows, and a click on it goes there.
const strip = find("strip");
const frame = find("window");
if (frame) {
  const [first, last] = JSON.parse(frame.dataset.ends);
  const bars = frame.parentElement;
  const onChart = (pixels) => Math.min(Math.max(first + (last - first) * pixels / strip.scrollWidth, 0), 1);
  const follow = () => {
    frame.hidden = strip.scrollWidth <= strip.clientWidth + 1;
    bars.classList.toggle("linked", !frame.hidden);
    frame.style.left = `${onChart(strip.scrollLeft) * 100}%`;
    frame.style.right = `${100 - onChart(strip.scrollLeft + strip.clientWidth) * 100}%`;
  };
  strip.addEventListener("scroll", follow);
  addEventListener("resize", follow);
  bars.addEventListener("click", (event) => {
    const { left, width } = bars.getBoundingClientRect();
    const across = ((event.clientX - left) / width - first) / (last - first);
    strip.scrollTo({ left: across * strip.scrollWidth - strip.clientWidth / 2, behavior: "smooth" });
  });
  follow();
}

find("organs")?.addEventListener("click", (event) => {
  const picture = event.target.closest("figure");
  const mark = picture && strip?.querySelector(`a[href="#${picture.id}"]`);
  if (mark) {
    strip.querySelector(".found")?.classList.remove("found");
    mark.classList.add("found");
    mark.scrollIntoView({ block: "center", inline: "center" });
  }
});

addEventListener("beforeprint", () => { find("settings").open = true; });
