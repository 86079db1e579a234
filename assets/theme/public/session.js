// Clears the tab once its session has ended: by sign-out elsewhere, revocation or idleness.
(() => {
  const CHECK_EVERY_MS = 3000;
  const { session, idleMinutes } = document.currentScript.dataset;
  let confirmedAt = Date.now();
  let used = false;

  function clear() {
    clearInterval(timer);
    document.body.replaceChildren();
    location.reload();
  }

  async function check() {
    // A machine that slept, or lost the network, must not go on showing patients.
    if (Date.now() - confirmedAt > idleMinutes * 60000) return clear();
    const method = used ? "POST" : "GET";
    used = false;
    const response = await fetch("/session", { method }).catch(() => null);
    if (!response || response.status >= 500) return;
    if ((await response.text()) !== session) return clear();
    confirmedAt = Date.now();
  }

  const timer = setInterval(check, CHECK_EVERY_MS);
  document.addEventListener("visibilitychange", () => document.hidden || check());
  addEventListener("pageshow", (event) => event.persisted && clear());
  // Reading a list or typing a note is activity too, though it sends nothing to the server.
  for (const kind of ["pointerdown", "keydown", "wheel"]) {
    addEventListener(kind, () => (used = true), { capture: true, passive: true });
  }
})();
