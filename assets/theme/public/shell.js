// Runs before Streamlit starts.

// Without this, Streamlit first looks for its server under the page's own path.
window.__streamlit = { BACKEND_BASE_URL: location.origin };

// Streamlit adds a step to the history for every change of filter. Back should go to the page before.
history.pushState = (state, title, address) => {
  const samePage = new URL(address, location).pathname === location.pathname;
  History.prototype[samePage ? "replaceState" : "pushState"].call(history, state, title, address);
};

// A page's messages arrive together (dashboard/web/batching.py). Passed on together, they are drawn once.
window.WebSocket = class extends WebSocket {
  addEventListener(kind, listener) {
    if (kind !== "message") return super.addEventListener(kind, listener);
    const arrived = [];
    let timer;
    super.addEventListener(kind, (message) => {
      arrived.push(message);
      clearTimeout(timer);
      timer = setTimeout(() => arrived.splice(0).forEach(listener), 2);
    });
  }
};
