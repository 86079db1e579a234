"""Pins every feature's values and some models' risks on stored tables, so that no release moves them unseen.

After a deliberate change, run `python -m tests.test_golden` and read the difference in the two CSV files.
Frozen models that use a moved feature stop until `--refit`; scoring/features/definitions.py sees to that.
"""

import hashlib
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pytest

from scoring.features.source import FeatureSource
from scoring.records.load import load_records
from tests.commands import listed, run

pytestmark = pytest.mark.threaded

GOLDEN = Path(__file__).parent / "fixtures" / "golden"
AS_OF, EARLIER = date(2025, 12, 31), date(2024, 6, 15)
MODELS = ["nz-admission", "casemix-admission", "casemix-cost", "emergency-admission", "frequent-ed"]


def feature_digests(scratch):
    source = FeatureSource(load_records(GOLDEN / "tables", scratch, AS_OF))
    names = [name for name in source.catalogue if not source.lacking(name)]
    values = pd.concat([source.features(index, names) for index in (AS_OF, EARLIER)])
    values = values.astype(dict.fromkeys(values.select_dtypes(["number", "bool"]), float)).round(3)
    digests = {
        name: hashlib.sha256(values[name].to_csv(index=False, lineterminator="\n").encode()).hexdigest()[:12]
        for name in names
    }
    return pd.Series(digests, name="digest").rename_axis("feature").sort_index()


def risks(workspace):
    chosen = [word for model in MODELS for word in ("--model", model)]
    published = run("score", GOLDEN / "tables", *chosen, workspace=workspace)
    assert published.code == 0, published.err
    by_model = {model: listed(workspace, model).set_index("patient_id")["risk"] for model in MODELS}
    return pd.DataFrame(by_model).sort_index().iloc[::10]


def test_no_feature_has_moved(tmp_path):
    pinned = pd.read_csv(GOLDEN / "features.csv", index_col="feature", dtype=str)["digest"]
    assert feature_digests(tmp_path).to_dict() == pinned.to_dict()


def test_no_risk_has_moved(tmp_path):
    pinned = pd.read_csv(GOLDEN / "risks.csv", index_col="patient_id")
    pd.testing.assert_frame_equal(risks(tmp_path / "workspace"), pinned, rtol=0, atol=1e-5)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        feature_digests(Path(folder)).to_csv(GOLDEN / "features.csv")
        risks(Path(folder) / "workspace").to_csv(GOLDEN / "risks.csv", float_format="%.7f")
