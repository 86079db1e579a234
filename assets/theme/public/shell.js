// Without this, Streamlit first looks for its server under the page's own path.
window.__streamlit = { BACKEND_BASE_URL: location.origin };
