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
PRIMARY_CARE = ("394814009", "408443003", "419772000")
NEVER_HAPPENED = (
    "entered-in-error",
    "cancelled",
    "planned",
    "draft",
    "not-done",
    "preparation",
    "declined",
    "not-taken",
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
    start, end = period(first(resource, "period"))
    kind = (text(resource, "class", "code") or text(resource, "class", "coding", "code")).upper()
    setting = SETTINGS.get(kind, "other")
    if setting == "outpatient" and set(codes(resource, "serviceType")) & set(PRIMARY_CARE):
        setting = "gp"
    phases = {
        SETTINGS.get(text(phase, "class", "code").upper()): period(first(phase, "period"))
        for phase in reversed(every(resource, "classHistory"))
    }
    ed_start, ed_end = phases.get("ed", ("", "")) if setting != "ed" else ("", "")
    if setting == "ed" and phases.get("inpatient", ("", ""))[0]:
        setting, ed_start, ed_end = "inpatient", start, phases["inpatient"][0]
    if "ed" in phases and setting != "ed":
        ed_start = ed_start or start
    if ed_start and setting == "inpatient":
        start = phases.get("inpatient", ("", ""))[0] or ed_end or start
    stated = [
        URGENCIES[code] for code in codes(resource, "priority") + codes(resource, "type") if code in URGENCIES
    ]
    via_ed = ed_start or "emd" in codes(resource, "hospitalization", "admitSource")
    urgency = "emergency" if via_ed else stated[0] if stated else "day_case" if kind == "SS" else ""
    ranked = [item for item in every(resource, "diagnosis") if text(item, "rank") == "1"]
    return {
        "outcome": f"{LEFT_OUT}only booked" * (kind == "PRENC"),
        "date": start,
        "end": max(start, end)
        if end
        else start * (text(resource, "status") == "finished" and setting == "inpatient"),
        "setting": setting,
        "urgency": urgency * (setting == "inpatient"),
        "ed_start": ed_start,
        "ed_end": ed_end,
        "provider": reference(first(resource, "serviceProvider"), "Organization"),
        "location": reference(first(resource, "location", "location"), "Location"),
        "specialty": words(first(resource, "serviceType")),
        "complaint": "; ".join(filter(None, map(words, every(resource, "reasonCode")))),
        "conditions": LIST.join(
            reference(link, "Condition") for link in every(resource, "diagnosis", "condition")
        ),
        "main_condition": reference(first(ranked[0], "condition"), "Condition") if ranked else "",
        "died": "yes" * ("exp" in codes(resource, "hospitalization", "dischargeDisposition")),
    }


def _condition(resource: Json) -> Row:
    known = {
        vocabulary.diagnosis_system(text(coding, "system")): text(coding, "code")
        for coding in reversed(every(resource, "code", "coding"))
        if text(coding, "code")
    }
    system = min(filter(None, known), key=lambda name: (name == "snomed", name), default="")
    untrue = {"entered-in-error", "refuted", "differential"} & set(codes(resource, "verificationStatus"))
    return {
        "outcome": f"{LEFT_OUT}{min(untrue)}" if untrue else "" if system else f"{LEFT_OUT}no known code",
        "date": day(text(resource, "recordedDate")),
        "onset": day(text(resource, "onsetDateTime") or text(resource, "onsetPeriod", "start")),
        "system": system,
        "code": known.get(system, ""),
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
    if text(resource, "doNotPerform") == "True" or text(resource, "intent") in ("proposal", "option"):
        outcome = f"{LEFT_OUT}not an order to give"
    else:
        outcome = f"{LEFT_OUT}follows a request" * ("authorizingPrescription" in resource)
    return {
        **drug,
        "outcome": outcome,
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
    written = text(resource, "effectiveDateTime") or text(resource, "effectivePeriod", "start")
    return {
        "outcome": "" if value else f"{LEFT_OUT}not an input",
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


READERS: dict[str, Callable[[Json], Row]] = {
    "Patient": _patient,
    "Encounter": _encounter,
    "Condition": _condition,
    "MedicationRequest": _medication_use,
    "MedicationDispense": _medication_use,
    "MedicationStatement": _medication_use,
    "Procedure": _procedure,
    "Observation": _observation,
    "Medication": lambda resource: _drug(first(resource, "code")),
    "Organization": _place,
    "Location": _place,
    "Practitioner": lambda resource: {"name": person_name(resource)},
}


def read_resource(kind: str, resource: Json) -> Row:
    status = text(resource, "status").lower()
    row = {
        "id": text(resource, "id"),
        "updated": text(resource, "meta", "lastUpdated"),
        "subject": reference(first(resource, "subject"), "Patient"),
        "encounter": reference(first(resource, "encounter") or first(resource, "context"), "Encounter"),
        "outcome": "",
        **READERS[kind](resource),
    }
    if status in NEVER_HAPPENED:
        row["outcome"] = f"{LEFT_OUT}{status}"
    return row
