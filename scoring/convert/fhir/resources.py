"""What each kind of resource says, as a flat row of text. `outcome` is set where it is not to be used."""

from collections.abc import Callable
from typing import Any

from scoring.convert import vocabulary
from scoring.convert.fhir.elements import (
    Json,
    codes,
    contained,
    day,
    every,
    first,
    period,
    person_name,
    preferred,
    reference,
    text,
    words,
)
from scoring.convert.ledger import LEFT_OUT

Row = dict[str, str]
SETTINGS = {
    **dict.fromkeys(("EMER", "E", "EMERGENCY"), "ed"),
    **dict.fromkeys(("IMP", "ACUTE", "NONAC", "SS", "I", "INPATIENT"), "inpatient"),
    **dict.fromkeys(("AMB", "O", "AMBULATORY", "OUTPATIENT"), "outpatient"),
}
# ActPriority codes, then SNOMED CT priorities and kinds of admission.
URGENCIES = {
    **dict.fromkeys(("EM", "UR", "S", "A", "25876001", "103391001", "50849002", "183452005"), "emergency"),
    **dict.fromkeys(("EL", "R", "103390000", "8715000"), "planned"),
}
PRIMARY_CARE = {"394814009", "408443003", "419772000"}
UNTRUE = {"entered-in-error", "refuted", "differential"}
NEVER_HAPPENED = (
    "entered-in-error",
    "cancelled",
    "planned",
    "draft",
    "not-done",
    "preparation",
    "declined",
    "not-taken",
    "intended",
)
LIST = "\x1e"


def _patient(resource: Json) -> Row:
    born, address = text(resource, "birthDate"), preferred(every(resource, "address"), "home")
    numbers = [item for item in every(resource, "identifier") if "MR" in codes(item, "type")]
    phones = [item for item in every(resource, "telecom") if text(item, "system") == "phone"]
    carers = every(resource, "generalPractitioner")
    groups = {
        text(extension, "url").rpartition("-")[2]: text(extension, "extension", "valueCoding", "display")
        for extension in every(resource, "extension")
    }
    hispanic = groups.get("ethnicity", "").startswith("Hispanic")
    return {
        "name": person_name(resource),
        "birth_date": day(f"{born}-15" if len(born) == 7 else born) if len(born) > 4 else "",
        "birth_year": born if len(born) == 4 and born.isdecimal() else "",
        "sex": sex if (sex := text(resource, "gender").lower()) in ("female", "male") else "",
        "record_number": text(preferred(numbers, "usual"), "value"),
        "phone": text(preferred(phones, "mobile"), "value"),
        "postcode": text(address, "postalCode"),
        "region": text(address, "district") or text(address, "state"),
        "ethnicity": groups["ethnicity"] if hispanic else groups.get("race", ""),
        "death_date": day(text(resource, "deceasedDateTime")),
        "dead": "yes"
        * bool(text(resource, "deceasedBoolean").lower() == "true" or text(resource, "deceasedDateTime")),
        "practice": next(filter(None, (reference(link, "Organization") for link in carers)), ""),
        "manager": reference(first(resource, "managingOrganization"), "Organization"),
        "doctor": next(filter(None, (reference(link, "Practitioner") for link in carers)), ""),
        "replaced_by": _links(resource, "replaced-by"),
        "replaces": _links(resource, "replaces"),
    }


def _links(patient: Json, kind: str) -> str:
    links = [link for link in every(patient, "link") if text(link, "type") == kind]
    return LIST.join(reference(first(link, "other"), "Patient") for link in links)


def _encounter(resource: Json) -> Row:
    start, end = period(resource.get("period"))
    kind = (text(resource, "class", "code") or text(resource, "class", "coding", "code")).upper()
    setting = SETTINGS.get(kind, "other")
    row = {"outcome": f"{LEFT_OUT}only booked"} if kind == "PRENC" else {}
    if "serviceType" in resource:
        row["specialty"] = words(resource["serviceType"])
        if setting == "outpatient" and not PRIMARY_CARE.isdisjoint(codes(resource, "serviceType")):
            setting = "gp"
    if "classHistory" in resource:
        setting, start, row["ed_start"], row["ed_end"] = _phases(resource, setting, start)
    if setting == "inpatient":
        row["urgency"] = "emergency" if row.get("ed_start") else _urgency(resource, kind)
        end = end or start * (text(resource, "status") == "finished")
    row |= {"date": start, "end": end and max(start, end), "setting": setting}
    row["provider"] = reference(resource.get("serviceProvider"), "Organization")
    if "location" in resource:
        row["location"] = reference(first(resource, "location", "location"), "Location")
    if "reasonCode" in resource:
        row["complaint"] = "; ".join(filter(None, map(words, every(resource, "reasonCode"))))
    if "diagnosis" in resource:
        main = next((item for item in every(resource, "diagnosis") if text(item, "rank") == "1"), None)
        row["main_condition"] = reference(first(main, "condition"), "Condition")
        links = every(resource, "diagnosis", "condition")
        row["conditions"] = LIST.join(reference(link, "Condition") for link in links)
    if "hospitalization" in resource and "exp" in codes(resource, "hospitalization", "dischargeDisposition"):
        row["died"] = "yes"
    return row


def _phases(encounter: Json, setting: str, start: str) -> tuple[str, str, str, str]:
    """The setting and start of what followed any time in the ED, then that time's start and end."""
    phases = {
        SETTINGS.get(text(phase, "class", "code").upper()): period(first(phase, "period"))
        for phase in reversed(every(encounter, "classHistory"))
    }
    admitted = phases.get("inpatient", ("", ""))[0]
    if setting == "ed" and admitted:
        return "inpatient", admitted, start, admitted
    if setting == "ed" or "ed" not in phases:
        return setting, start, "", ""
    arrived, left = phases["ed"]
    return setting, (admitted or left or start) if setting == "inpatient" else start, arrived or start, left


def _urgency(encounter: Json, kind: str) -> str:
    if "emd" in codes(encounter, "hospitalization", "admitSource"):
        return "emergency"
    stated = filter(None, map(URGENCIES.get, codes(encounter, "priority") + codes(encounter, "type")))
    return next(stated, "day_case" if kind == "SS" else "")


def _condition(resource: Json) -> Row:
    system = code = ""
    for coding in every(resource, "code", "coding"):
        named = vocabulary.diagnosis_system(text(coding, "system"))
        better = not system or (named == "snomed", str(named)) < (system == "snomed", system)
        if named and better and (written := text(coding, "code")):
            system, code = named, written
    untrue = UNTRUE.intersection(codes(resource, "verificationStatus"))
    return {
        "outcome": f"{LEFT_OUT}{min(untrue)}" if untrue else "" if system else f"{LEFT_OUT}no known code",
        "date": day(text(resource, "recordedDate")),
        "onset": day(text(resource, "onsetDateTime") or text(resource, "onsetPeriod", "start")),
        "system": system,
        "code": code,
    }


def _drug(concept: Any) -> Row:
    atc = [c for c in every(concept, "coding") if text(c, "system").lower().endswith(("/atc", "113883.6.73"))]
    # A coding's display names the substance; the text may be only a brand.
    name = text(concept, "coding", "display") or text(concept, "text")
    return {"code": text(atc[0], "code") if atc else "", "name": name}


def _medication_use(resource: Json) -> Row:
    link = first(resource, "medicationReference")
    drug = _drug(first(resource, "medicationCodeableConcept") or first(contained(resource, link), "code"))
    dates = ("authoredOn", "whenHandedOver", "whenPrepared", "effectiveDateTime", "dateAsserted")
    written = next(filter(None, (text(resource, name) for name in dates)), "")
    course, repeats = (
        codes(resource, "courseOfTherapyType"),
        text(resource, "dispenseRequest", "numberOfRepeatsAllowed"),
    )
    lasting = "continuous" in course or repeats not in ("", "0")
    no_order = text(resource, "doNotPerform") == "True" or text(resource, "intent") in ("proposal", "option")
    return {
        **drug,
        "outcome": f"{LEFT_OUT}not an order to give" * no_order,
        "request": reference(first(resource, "authorizingPrescription"), "MedicationRequest"),
        "date": day(written or text(resource, "effectivePeriod", "start")),
        "medication": reference(link, "Medication"),
        "label": text(link, "display"),
        "long_term": "true" if lasting else "false" if course or repeats else "",
    }


def _procedure(resource: Json) -> Row:
    kinds = (
        vocabulary.procedure_kind(text(c, "system"), text(c, "code"))
        for c in every(resource, "code", "coding")
    )
    return {
        "date": day(text(resource, "performedDateTime") or text(resource, "performedPeriod", "start")),
        "kind": next(filter(None, kinds), "other"),
    }


def _observation(resource: Json) -> Row:
    asked, name, value = codes(resource, "code"), "", ""
    if vocabulary.BMI_LOINC in asked or "60621009" in asked:
        name, value = "bmi", text(resource, "valueQuantity", "value")
        value = value if value and 8 <= float(value) <= 150 else ""
    elif vocabulary.SMOKING_LOINC in asked:
        answers = codes(resource, "valueCodeableConcept")
        name, value = "smoking", next(filter(None, map(vocabulary.SMOKING.get, answers)), "")
    if not value:
        return {"outcome": f"{LEFT_OUT}not an input"}
    written = text(resource, "effectiveDateTime") or text(resource, "effectivePeriod", "start")
    return {
        "date": day(written or text(resource, "effectiveInstant") or text(resource, "issued")),
        "name": name,
        "value": value,
    }


def _place(resource: Json) -> Row:
    return {
        "name": text(resource, "name"),
        "postcode": text(resource, "address", "postalCode"),
        "region": text(resource, "address", "district") or text(resource, "address", "state"),
        "latitude": text(resource, "position", "latitude"),
        "longitude": text(resource, "position", "longitude"),
        "manager": reference(first(resource, "managingOrganization"), "Organization"),
    }


DRUG_USE = (_medication_use, "date code name request medication label long_term")
SITE = (_place, "name postcode region latitude longitude manager")
# For each kind, its reader and the columns that it may fill.
READERS: dict[str, tuple[Callable[[Json], Row], str]] = {
    "Patient": (_patient, " ".join(_patient({}))),
    "Encounter": (
        _encounter,
        "date end setting urgency ed_start ed_end provider location specialty complaint conditions "
        "main_condition died",
    ),
    "Condition": (_condition, "date onset system code"),
    "MedicationRequest": DRUG_USE,
    "MedicationDispense": DRUG_USE,
    "MedicationStatement": DRUG_USE,
    "Procedure": (_procedure, "date kind"),
    "Observation": (_observation, "date name value"),
    "Medication": (lambda resource: _drug(first(resource, "code")), "code name"),
    "Organization": SITE,
    "Location": SITE,
    "Practitioner": (lambda resource: {"name": person_name(resource)}, "name"),
}
BLANK_ROWS = {
    kind: dict.fromkeys(f"id updated subject encounter outcome {columns}".split(), "")
    for kind, (_, columns) in READERS.items()
}


def read_resource(kind: str, resource: Json) -> Row:
    row = BLANK_ROWS[kind] | READERS[kind][0](resource)
    row["id"] = text(resource, "id")
    row["updated"] = text(resource, "meta", "lastUpdated")
    row["subject"] = reference(resource.get("subject"), "Patient")
    row["encounter"] = reference(resource.get("encounter") or resource.get("context"), "Encounter")
    if (status := text(resource, "status").lower()) in NEVER_HAPPENED:
        row["outcome"] = f"{LEFT_OUT}{status}"
    return row
