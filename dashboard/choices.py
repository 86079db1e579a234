"""Controls whose choice lasts from page to page, and lives in the address."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st


def choose(
    control: Callable[..., Any],
    label: str,
    options: Mapping[str, str],
    name: str,
    default: str = "",
    **more: Any,
) -> str:
    """One of `options`' keys, from `st.selectbox` or `st.segmented_control`.

    Only what someone really picked is kept, so a default may differ from one view to the next.
    """
    picked = st.session_state.setdefault("_choices", {})
    if name in st.query_params:
        picked.setdefault(name, st.query_params[name])
    if picked.get(name) in options:
        value = picked[name]
        if st.query_params.get(name) != value:
            st.query_params[name] = value
    else:
        value = default or next(iter(options))
        st.query_params.pop(name, None)
    key = f"choice-{name}"
    # Even when unchanged: on a new page, or with new labels, the browser would show the first option.
    st.session_state[key] = value
    control(
        label,
        list(options),
        format_func=lambda option: options.get(option, option),
        key=key,
        on_change=lambda: pick(name, st.session_state[key]),
        **more,
    )
    return value


def pick(name: str, value: str) -> None:
    st.session_state.setdefault("_choices", {})[name] = value
