CREATE TABLE patient_marks (
    patient_id TEXT PRIMARY KEY,
    status TEXT NOT NULL CHECK (status IN ('died', 'moved', 'opted_out')),
    practice TEXT,
    marked_by TEXT NOT NULL,
    marked_at TEXT NOT NULL
);

-- Keyed digests, so that the list of erased people does not itself name them.
CREATE TABLE forgotten (digest TEXT PRIMARY KEY, finished INTEGER NOT NULL DEFAULT 0);

CREATE TABLE workspace_key (secret BLOB NOT NULL);
INSERT INTO workspace_key VALUES (randomblob(32));
