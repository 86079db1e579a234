-- The ids of people who have had several, as the latest extract gives them.
CREATE TABLE merged_ids (patient_id TEXT PRIMARY KEY, person INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX merged_ids_by_person ON merged_ids (person);

CREATE VIEW other_ids AS
SELECT one.patient_id, other.patient_id AS other_id
FROM merged_ids AS one JOIN merged_ids AS other USING (person) WHERE one.patient_id <> other.patient_id;

-- Each event under every id of its patient. Events are not moved, so undoing a merge gives them back.
CREATE VIEW patient_reviews AS
SELECT patient_id AS about, * FROM review_events UNION ALL
SELECT other_ids.patient_id, review_events.*
FROM review_events JOIN other_ids ON other_id = review_events.patient_id;
