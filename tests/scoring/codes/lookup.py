import pandas as pd

from scoring.codes.classify import classify_diagnoses, classify_drugs
from scoring.codes.complaints import classify_complaints


def diagnosis(system, code, scheme, site=None):
    rows = classify_diagnoses(pd.DataFrame({"system": [system], "code": [code]}), site)
    return set(rows.grp[rows.scheme == scheme])


def drug(scheme, code=None, name=None, site=None):
    rows = classify_drugs(pd.DataFrame({"code": [code], "name": [name]}), site)
    return set(rows.grp[rows.scheme == scheme])


def syndromes(text, site=None):
    return set(classify_complaints([text], site).grp)
