CREATE TABLE accounts (
    username TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL CHECK (role IN ('gp', 'hospital', 'coordinator', 'manager', 'analyst', 'admin')),
    practices TEXT NOT NULL,
    hospitals TEXT NOT NULL,
    all_patients INTEGER NOT NULL,
    usual_gp TEXT,
    -- Made by a visitor to the demo, so never valid on real data.
    demo INTEGER NOT NULL,
    disabled INTEGER NOT NULL DEFAULT 0,
    password TEXT,
    failures INTEGER NOT NULL DEFAULT 0,
    locked_until REAL NOT NULL DEFAULT 0
);

-- Tokens are stored as digests, so a copy of this file signs nobody in.
CREATE TABLE sessions (
    digest TEXT PRIMARY KEY,
    username TEXT NOT NULL REFERENCES accounts,
    started REAL NOT NULL,
    last_active REAL NOT NULL
);

-- A link with no username creates the first administrator.
CREATE TABLE password_links (
    digest TEXT PRIMARY KEY,
    username TEXT REFERENCES accounts,
    expires REAL NOT NULL
);

-- The log refers to patients by number. Erasing a patient deletes their row here and leaves the log whole.
CREATE TABLE audit_patients (number INTEGER PRIMARY KEY AUTOINCREMENT, patient_id TEXT NOT NULL UNIQUE);

CREATE TABLE audit_log (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    username TEXT NOT NULL,
    role TEXT NOT NULL,
    action TEXT NOT NULL,
    detail TEXT NOT NULL,
    patients TEXT NOT NULL
);
CREATE INDEX audit_log_by_user ON audit_log (username);
CREATE INDEX audit_log_by_action ON audit_log (action);
CREATE INDEX audit_log_by_time ON audit_log (at);

CREATE TRIGGER audit_log_is_never_changed BEFORE UPDATE ON audit_log
BEGIN SELECT RAISE(ABORT, 'The audit log is append-only.'); END;

CREATE TRIGGER audit_log_is_never_cut BEFORE DELETE ON audit_log
BEGIN SELECT RAISE(ABORT, 'The audit log is append-only.'); END;

-- INSERT OR REPLACE deletes without firing the trigger above.
CREATE TRIGGER audit_log_is_never_replaced BEFORE INSERT ON audit_log
WHEN EXISTS (SELECT 1 FROM audit_log WHERE id = NEW.id)
BEGIN SELECT RAISE(ABORT, 'The audit log is append-only.'); END;

CREATE TRIGGER audit_patients_are_never_changed BEFORE UPDATE ON audit_patients
BEGIN SELECT RAISE(ABORT, 'The audit log is append-only.'); END;
