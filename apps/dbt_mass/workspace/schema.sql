CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- `patient` is the hospital's own id, and stays in this file. Both it and `pseudonym` are empty if it is unknown.
-- A draft is a scan that was sent only to be segmented. Nothing lists it, and it is deleted later.
CREATE TABLE cases (
    id TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    hospital TEXT NOT NULL,
    patient TEXT NOT NULL,
    pseudonym TEXT NOT NULL,
    named_by INTEGER NOT NULL,
    split TEXT NOT NULL,
    draft INTEGER NOT NULL,
    path TEXT NOT NULL,
    source TEXT NOT NULL,
    facts TEXT NOT NULL
);
CREATE INDEX cases_by_fingerprint ON cases (fingerprint);
CREATE INDEX cases_by_path ON cases (path);
CREATE INDEX cases_by_patient ON cases (hospital, pseudonym, split);
CREATE INDEX cases_to_choose_from ON cases (draft, split, hospital, id);
CREATE INDEX cases_by_own_id ON cases (patient);

-- Two names under which one scan arrived.
CREATE TABLE same_patients (
    hospital TEXT NOT NULL,
    pseudonym TEXT NOT NULL,
    other_hospital TEXT NOT NULL,
    other_pseudonym TEXT NOT NULL,
    PRIMARY KEY (hospital, pseudonym, other_hospital, other_pseudonym)
);

-- Only ever added to. `stale` marks a version whose author had not seen the one before it.
CREATE TABLE labels (
    id INTEGER PRIMARY KEY,
    case_id TEXT NOT NULL REFERENCES cases,
    kind TEXT NOT NULL,
    author TEXT NOT NULL,
    time TEXT NOT NULL,
    model TEXT,
    based_on INTEGER REFERENCES labels,
    stale INTEGER NOT NULL,
    content BLOB NOT NULL
);
CREATE INDEX labels_by_case ON labels (kind, case_id, id, stale);
CREATE VIEW latest_labels AS SELECT max(id) AS id, case_id, kind, stale FROM labels GROUP BY kind, case_id;

-- Who has which case open, what they were shown, and what they passed over.
CREATE TABLE readings (
    reader TEXT NOT NULL,
    case_id TEXT NOT NULL REFERENCES cases ON DELETE CASCADE,
    opened REAL NOT NULL,
    state TEXT NOT NULL,
    shown BLOB,
    PRIMARY KEY (reader, case_id)
);

-- Changes made on the page and not yet submitted. They are no label.
CREATE TABLE unsent (
    reader TEXT NOT NULL,
    case_id TEXT NOT NULL REFERENCES cases ON DELETE CASCADE,
    content BLOB NOT NULL,
    PRIMARY KEY (reader, case_id)
);

-- The names under which a client knows the scans that it sent, and the grid of its own copy.
CREATE TABLE aliases (
    name TEXT NOT NULL,
    reader TEXT NOT NULL,
    case_id TEXT NOT NULL REFERENCES cases ON DELETE CASCADE,
    grid TEXT NOT NULL,
    PRIMARY KEY (name, reader)
);

CREATE TABLE models (version TEXT PRIMARY KEY, task TEXT NOT NULL, time TEXT NOT NULL, note TEXT NOT NULL);

-- The last row that is not undone names a task's current model.
CREATE TABLE promotions (
    id INTEGER PRIMARY KEY,
    task TEXT NOT NULL,
    version TEXT NOT NULL,
    time TEXT NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE scores (
    case_id TEXT PRIMARY KEY REFERENCES cases ON DELETE CASCADE,
    model TEXT NOT NULL,
    label_id INTEGER,
    score BLOB NOT NULL
);

CREATE TABLE worklist (position INTEGER PRIMARY KEY, case_id TEXT NOT NULL UNIQUE REFERENCES cases);

CREATE TABLE annotators (name TEXT PRIMARY KEY, key TEXT NOT NULL UNIQUE);
