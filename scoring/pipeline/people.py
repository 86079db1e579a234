"""The records' patients for the pages: who they are, where they are seen, and their recent history."""

from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from scoring.background import Start
from scoring.features.source import FeatureSource
from scoring.validation.groups import Grouping, groupings
from scoring.workspace.directory import COLUMNS, write_parquet
from scoring.workspace.run import Run

# Kept for someone who has opted out: enough to say so to their practice, and no more.
OF_THE_OPTED_OUT = ("patient_id", "practice", "status", "in_records", "registered")


class People:
    """Ids and hospitals by person, worked out once for all models."""

    def __init__(self, source: FeatureSource) -> None:
        self.source = source
        ids = source.records.con.sql("SELECT patient_id FROM people ORDER BY person").to_arrow_table()
        self.ids: pa.Array = ids["patient_id"].combine_chunks().cast(pa.string())
        self._hospitals: dict[date, tuple[np.ndarray, pa.Table]] = {}
        self._divisions: list[Grouping] | None = None

    def seen_at(self, index: date, persons: np.ndarray) -> pa.Table:
        """Each person's `hospitals` and `specialties`; null for those not seen."""
        if index not in self._hospitals:
            use = self.source.hospital_use(index)
            self._hospitals[index] = use["person"].to_numpy(), use.drop_columns("person").combine_chunks()
        seen, use = self._hospitals[index]
        rows = self.rows_of(seen)[persons]
        return use.take(pa.array(rows, mask=rows < 0))

    def identified(self, by_person: pd.DataFrame, index: date) -> pd.DataFrame:
        persons = by_person.index.to_numpy()
        return by_person.assign(
            patient_id=pd.arrays.ArrowExtensionArray(self.ids.take(persons)),
            hospitals=pd.arrays.ArrowExtensionArray(self.seen_at(index, persons)["hospitals"]),
        )

    @cached_property
    def summary(self) -> pd.DataFrame:
        source = self.source
        names = source.expand(["summary", "demographics", "practice", "region"])
        return source.features(source.records.as_of, [name for name in names if not source.lacking(name)])

    def divisions(self, persons: np.ndarray) -> list[Grouping]:
        """These people by region, practice, hospital and demographic group, as of today."""
        if self._divisions is None:
            everyone = self.summary.index.to_numpy()
            found = groupings(self.identified(self.summary, self.source.records.as_of))
            self._divisions = [each._replace(rows=everyone[each.rows]) for each in found]
        rows_of, divisions = self.rows_of(persons), []
        for each in self._divisions:
            rows = rows_of[each.rows]
            divisions.append(each._replace(rows=rows[rows >= 0], codes=each.codes[rows >= 0]))
        return divisions

    def rows_of(self, persons: np.ndarray) -> np.ndarray:
        """By person, their position among these; -1 for everyone else."""
        rows = np.full(len(self.ids), -1)
        rows[persons] = np.arange(len(persons))
        return rows


def write_known(people: People, live: Run | None, path: Path) -> None:
    """The records' rows of the patients file."""
    source = people.source
    con, summary = source.records.con, people.summary
    use = people.seen_at(source.records.as_of, summary.index.to_numpy())
    today = pa.Table.from_pandas(summary.reset_index(), preserve_index=False)
    con.register(
        "today", pa.Table.from_arrays([*today.columns, *use.columns], today.column_names + use.column_names)
    )
    recorded = con.table("people").columns
    value = {
        name: f"people.{name}" if name in recorded else f"today.{name}" if name in summary else "NULL"
        for name in COLUMNS
    }
    value |= {
        "status": "CASE WHEN coalesce(people.death_date, later.death_date) NOT NULL THEN 'died' "
        "WHEN opted_out THEN 'opted_out' END",
        "in_records": "true",
        "registered": "coalesce(today.registered, false)",
        "seen_in_hospital": "hospitals NOT NULL",
        "hospitals": "hospitals",
        "specialties": "specialties",
    }
    for name in COLUMNS.keys() - OF_THE_OPTED_OUT:
        value[name] = f"CASE WHEN NOT coalesce(opted_out, false) THEN {value[name]} END"
    columns = ", ".join(f"({value[name]})::{kind} AS {name}" for name, kind in COLUMNS.items())
    sql = (
        f"SELECT {columns} FROM people LEFT JOIN today USING (person) "
        "LEFT JOIN later_deaths AS later USING (person)"
    )
    if live:
        # Extracts often drop the dead, who could then come back to life through a scores file.
        sql += (
            f" UNION ALL SELECT {', '.join(COLUMNS)} FROM {live.source('patients')} "
            "ANTI JOIN people USING (patient_id) WHERE status NOT NULL"
        )
    write_parquet(con, sql, path)
    con.unregister("today")


def write_history(source: FeatureSource, draft: Run, start: Start) -> None:
    """On a connection of its own, while the models are fitted."""
    queries = {key: relation.sql_query() for key, relation in source.patient_history()._asdict().items()}
    connection = source.records.con.cursor()

    def write() -> None:
        for key, sql in queries.items():
            newest_first = "day DESC" if key == "contacts" else "last_day DESC"
            write_parquet(
                connection,
                f"SELECT patient_id, history.* EXCLUDE (person) FROM ({sql}) AS history "
                f"JOIN people USING (person) ORDER BY person, {newest_first}",
                draft.file(f"{key}.parquet"),
            )

    start(write)
