"""What became of the extract's rows, and whether every feed is still flowing."""

import pandas as pd

from dashboard.charts import plots
from dashboard.charts.exhibit import HIDDEN, UNDEFINED, Exhibit, column, counts, listing

FEEDS = {
    "gp": "GP visits",
    "ed": "ED visits",
    "inpatient": "Hospital stays",
    "outpatient": "Outpatient visits",
}
FEEDS |= {"other": "Other contacts"}
FATES = {
    "kept": "Kept",
    "merged": "Merged",
    "set_aside": "Set aside",
    "not_attended": "Not attended",
    "later": "After the as-of date",
    "filtered": "Filtered out",
}
MOST_ROWS = 60
MONTHS_IN_TABLE = 12
QUIET_TO_BUSY = [[0, "#b3470c"], [0.3, "#f0b98d"], [0.5, "#d5e3ef"], [1, "#2f7ed8"]]


def feed_name(feed: str) -> str:
    return FEEDS.get(feed, feed.capitalize())


def rows_read(tables: pd.DataFrame) -> Exhibit:
    table = {"Table": list(tables["table"]), "Read": counts(tables["read"])}
    table |= {title: counts(tables[fate]) for fate, title in FATES.items() if tables[fate].any()}
    reading = "Rows are merged when they repeat, or belong to one visit or stay."
    if rare := [title.lower() for title in FATES.values() if title not in table]:
        reading += f" Not shown, as no table had more than 7: {', '.join(rare)}."
    return Exhibit("What became of the rows", reading, table)


def feeds(feeds: pd.DataFrame, stopped: pd.DataFrame) -> Exhibit:
    table = {
        "Feed": [feed_name(each) for each in feeds["feed"]],
        "Rows": counts(feeds["rows"]),
        "From": [f"{day:%d %b %Y}" for day in feeds["first"]],
        "Complete to": [f"{day:%d %b %Y}" for day in feeds["complete_to"]],
        "That date is": ["Declared" if each else "Detected" for each in feeds["declared"]],
    }
    late = [feed_name(each) for each in stopped["feed"][stopped["by"] == "all"]]
    reading = (
        f"Short of the as-of date: {listing(late)}." if late else "Every feed is complete to the as-of date."
    )
    return Exhibit("Feeds", reading, table)


def stopped_feeds(stopped: pd.DataFrame) -> Exhibit:
    table = {
        "Where": list(stopped["name"]),
        "Feed": [feed_name(each) for each in stopped["feed"]],
        "Quiet since": [f"{day:%d %b %Y}" for day in stopped["since"]],
    }
    return Exhibit(
        "Stopped feeds",
        "Patients there look healthier than they are. Ask whether the feed has stopped.",
        table,
    )


def problems(problems: pd.DataFrame) -> Exhibit:
    title = "Rows and values that could not be used"
    if problems.empty:
        return Exhibit(title, "None.")
    table = {
        "File": list(problems["file"]),
        "Column": [each or UNDEFINED for each in problems["column"]],
        "Reason": list(problems["reason"]),
        "What was done": list(problems["action"]),
        "Rows": counts(problems["rows"]),
        "Example row": [f"row {each}" for each in problems["example_row"]],
    }
    return Exhibit(title, "The check command writes a file that lists each by its row number.", table)


def unknown_codes(codes: pd.DataFrame) -> Exhibit:
    title = "Codes that nothing recognises"
    if codes.empty:
        return Exhibit(title, "These tables hold no diagnoses or prescriptions.")
    share = codes["unrecognised"] / codes["rows"]
    table = {
        "Vocabulary": list(codes["vocabulary"]),
        "Rows": counts(codes["rows"]),
        "Unrecognised": counts(codes["unrecognised"]),
        "Share": column(share, ".1%", HIDDEN),
        "Commonest": [", ".join(each) or UNDEFINED for each in codes["commonest"]],
    }
    reading = "Few or none."
    if share.notna().any():
        reading = (
            f"Up to {share.max():.1%} of a vocabulary's rows. Add a code list beside the tables to map them."
        )
    return Exhibit(title, reading, table)


def refused(reasons: dict[str, str]) -> Exhibit:
    reading = (
        "These tables could not support them." if reasons else "None: every model that was asked for ran."
    )
    why = list(dict.fromkeys(reasons.values()))
    models = [", ".join(model for model in reasons if reasons[model] == each) for each in why]
    return Exhibit("Models that did not run", reading, {"Model": models, "Why": why})


def activity(monthly: pd.DataFrame, stopped: list[str], heading: str) -> Exhibit:
    """Each row against its own usual month, so that a small unit's silence shows as a large one's does."""
    title = f"Monthly activity by {heading.lower()}"
    table = {heading: list(monthly.index)}
    table |= {f"{month:%b %Y}": counts(monthly[month]) for month in monthly.columns[-MONTHS_IN_TABLE:]}
    reading = f"Gone quiet: {listing(stopped)}." if stopped else "None has gone quiet."
    drawn = monthly.iloc[(~monthly.index.isin(stopped)).argsort(kind="stable")].head(MOST_ROWS)
    if drawn.isna().all(axis=None):
        return Exhibit(title, reading, table)
    cells = {
        "type": "heatmap",
        "x": [f"{month:%Y-%m-15}" for month in drawn.columns],
        "y": list(range(len(drawn))),
        "z": [plots.points(row) for row in drawn.div(drawn.median(axis=1), axis=0).round(2).to_numpy()],
        "customdata": [counts(row) for row in drawn.to_numpy()],
        "hovertemplate": "%{x|%b %Y}: %{customdata}<extra></extra>",
        "colorbar": {"tickvals": [0, 1, 2], "ticktext": ["None", "Usual", "Twice"], "thickness": 10},
        "colorscale": QUIET_TO_BUSY,
    } | {"zmin": 0, "zmax": 2, "xgap": 1, "ygap": 2}
    rows = plots.row_axis([f"Stopped: {name}" if name in stopped else name for name in drawn.index])
    chart = plots.figure(
        [cells], plots.axis("", type="date", showgrid=False), rows, plots.rows_height(len(drawn))
    )
    return Exhibit(title, f"{reading} A blank month had 7 or fewer.", table, chart)
