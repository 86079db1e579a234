-- The authenticator's secret, and the last time step whose code was used.
ALTER TABLE accounts ADD COLUMN totp_secret TEXT;
ALTER TABLE accounts ADD COLUMN totp_step INTEGER NOT NULL DEFAULT 0;
ALTER TABLE accounts ADD COLUMN wrong_codes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE accounts ADD COLUMN codes_locked_until REAL NOT NULL DEFAULT 0;

ALTER TABLE sessions ADD COLUMN code TEXT NOT NULL DEFAULT 'not asked'
    CHECK (code IN ('not asked', 'awaited', 'given'));
-- Shown while an authenticator is being set up. It becomes the account's once a code from it is given.
ALTER TABLE sessions ADD COLUMN offered_secret TEXT;
