// Passes clicks in our HTML tables to the page's script. dashboard/pages/clinical/actions.py is the other end.
(() => {
  // Streamlit keeps only a widget's latest value, so each message repeats the clicks just before it.
  const REPEATED = 30;
  const setValue = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set;
  let recent = [];
  let stamp = 0;
  let used = null;
  let visit;

  function send(action, value) {
    const channel = document.querySelector(".st-key-row-actions input");
    if (!channel) return;
    stamp = Math.max(stamp + 1, Date.now());
    recent = [...recent.filter(([at]) => stamp - at < 10000), [stamp, action, value]].slice(-REPEATED);
    setValue.call(channel, JSON.stringify(recent));
    channel.dispatchEvent(new Event("input", { bubbles: true }));
  }

  const boxes = () => [...document.querySelectorAll("input[data-patient]")];

  const hasDraft = () =>
    [...document.querySelectorAll(".st-key-review, .st-key-bulk")].some(
      (form) => form.querySelector("[aria-checked=true]") || form.querySelector("[class*='-note'] :is(textarea, input)")?.value.trim(),
    );
  const mayLeave = () => !hasDraft() || confirm("Leave without saving this review?");
  const MENU_LINKS = "[data-testid=stTopNavLink], [data-testid=stTopNavDropdownLink], [data-testid=stSidebarNavLink]";

  addEventListener("beforeunload", (event) => hasDraft() && event.preventDefault());
  window.navigation?.addEventListener("navigate", (event) => {
    const backOrForward = event.navigationType === "traverse" && event.destination.sameDocument;
    if (backOrForward && event.cancelable && !mayLeave()) event.preventDefault();
  });
  addEventListener("click", (event) => {
    if (!event.target.closest(MENU_LINKS) || mayLeave()) return;
    event.preventDefault();
    event.stopPropagation();
  }, { capture: true });

  document.addEventListener("click", ({ target }) => {
    const box = target.closest("table.patients input[type=checkbox]");
    if (box) {
      const ticked = box.dataset.patient === undefined ? boxes().filter((each) => !each.dataset.below) : [box];
      for (const each of ticked) each.checked = box.checked;
      return send(box.checked ? "select" : "deselect", ticked.map((each) => each.dataset.patient));
    }
    // A click anywhere on a row opens it, unless it was to select some of its text.
    const onRow = !target.closest(".tick") && getSelection().isCollapsed;
    const row = onRow && target.closest("table.patients tbody tr");
    used = target.closest("button[data-action]") || (row && row.querySelector("button[data-action]"));
    if (!used) return;
    const leaves = used.closest(".banner") || used.dataset.action === "open";
    if (!leaves || mayLeave()) send(used.dataset.action, used.dataset.value);
  });

  // The server holds the selection by id. Ticks are drawn from it, so that a tick need not redraw the table.
  function showSelection() {
    const held = document.querySelector("[data-selection]");
    if (!held || (Number(held.dataset.upTo) < stamp && Date.now() - stamp < 10000)) return;
    const selected = new Set(JSON.parse(held.dataset.selection));
    for (const box of boxes()) box.checked = selected.has(box.dataset.patient);
    const listed = boxes().filter((box) => !box.dataset.below);
    const all = document.querySelector("table.patients thead input");
    if (all) all.checked = listed.length > 0 && listed.every((box) => box.checked);
  }

  // Redrawing removes whatever had the focus. Someone on the keyboard carries on from the same place.
  function keepFocus() {
    const heading = document.querySelector("[data-visit]");
    if (heading && heading.dataset.visit !== visit) heading.focus();
    visit = heading?.dataset.visit;
    if (!used || used.isConnected) return;
    const same = (each) => each.dataset.action === used.dataset.action && each.textContent === used.textContent;
    if (document.activeElement === document.body) {
      [...document.querySelectorAll("button[data-action]")].find(same)?.focus({ preventScroll: true });
    }
    if (used.dataset.action === "page") document.querySelector("table.patients")?.scrollIntoView({ block: "start" });
    used = null;
  }

  new MutationObserver(() => (showSelection(), keepFocus())).observe(document.body, { childList: true, subtree: true });
})();
