"""The names of a run's files, and what each kind is needed for."""

from pathlib import PurePosixPath

from scoring.runs.checksums import CHECKSUMS
from scoring.runs.manifest import Manifest

# The workspace's folder for what `scoring/reading/parsed_copies.py` keeps between runs.
PARSED_COPIES = "parsed-copies"
# Without its manifest nothing in a run can be used, so there are two.
MANIFEST, SPARE_MANIFEST = "manifest.json", "manifest-copy.json"
# The statuses file repeats who has died or opted out, so that no one damaged file can lose that.
PATIENTS, STATUSES = "patients.parquet", "statuses.parquet"
NAMES, PLACES = "names.parquet", "places.parquet"
EVALUATIONS = "evaluations.json"
# The groups that each code fell in, against which the next run checks its frozen models.
CODE_MEANINGS = "code_meanings.parquet"
# These are written afresh for every run, by `write_patient_index` and `publish`.
DERIVED = {MANIFEST, SPARE_MANIFEST, CHECKSUMS, PATIENTS, STATUSES, NAMES, PLACES, "shortlist.parquet"}
# A model's files that describe one run. The others come from its fit, and go with it from run to run.
# Only runs of release 0.1.0 have "before_after".
OF_ONE_RUN = {"scores", "shortlist", "population", "list_analyses", "drift", "monitoring", "before_after"}
# Trends and monitoring need none of these.
BULKY = {
    *("patients", "statuses", "names", "inputs", "contacts", "conditions", "medicines", "results"),
    *("care_gaps", "shortlist", "people", "predictions"),
}


def file_name(name: str, model_id: str | None) -> str:
    return f"models/{model_id}/{name}" if model_id else name


def is_derived(name: str) -> bool:
    return PurePosixPath(name).name in DERIVED


def is_bulky(name: str) -> bool:
    path = PurePosixPath(name)
    return path.suffix == ".parquet" and path.stem.split("-")[0] in BULKY


def essential_files(manifest: Manifest) -> set[str]:
    """The files that an unpruned run with this manifest must have, for checking one with no checksums."""
    names = {PATIENTS}
    if manifest.from_records:
        names |= {"contacts.parquet", "conditions.parquet", "medicines.parquet"}
    for entry in manifest.models.values():
        own = ["scores.parquet", "shortlist.parquet"]
        if entry.origin == "records":
            names.add(f"{entry.inputs_file}.parquet")
        else:
            own += ["inputs.parquet", "people.parquet"]
        if entry.origin != "scores":
            own += ["model.json", "recipe.json"]
        if entry.has_outcomes:
            own.append("groups.parquet")
        names |= {file_name(name, entry.id) for name in own}
    return names
