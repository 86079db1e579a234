-- A review is the sum of its events. Each holds only what its author changed, so none undoes another's work.
CREATE TABLE review_events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    patient_id TEXT NOT NULL,
    at TEXT NOT NULL,
    username TEXT NOT NULL,
    author TEXT NOT NULL,
    status TEXT CHECK (status IN ('to_review', 'care_plan', 'no_action', 'snoozed')),
    -- A username, or '' for nobody.
    owner TEXT,
    owner_name TEXT,
    due TEXT,
    note TEXT,
    -- The latest admission that the author could see. A later one reopens the review.
    last_stay TEXT
);
CREATE INDEX review_events_by_patient ON review_events (patient_id, id);

-- Rows are deleted only to erase a patient.
CREATE TRIGGER review_events_are_final BEFORE UPDATE ON review_events
BEGIN
    SELECT RAISE(ABORT, 'Review history cannot be changed.');
END;
