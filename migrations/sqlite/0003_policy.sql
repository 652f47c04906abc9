-- An organization with no row here has version 0, the empty document.
CREATE TABLE policy_versions (
    org TEXT NOT NULL REFERENCES organizations (id) ON DELETE CASCADE,
    version BIGINT NOT NULL,
    author TEXT NOT NULL,
    note TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (org, version)
);

-- Each editor's unpublished changes to the version `base`. The text may have errors.
CREATE TABLE policy_drafts (
    org TEXT NOT NULL REFERENCES organizations (id) ON DELETE CASCADE,
    member TEXT NOT NULL,
    base BIGINT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (org, member)
);

-- Each editor's latest replay. The replica that runs it writes its progress here, for any replica to show.
CREATE TABLE policy_replays (
    org TEXT NOT NULL REFERENCES organizations (id) ON DELETE CASCADE,
    member TEXT NOT NULL,
    id TEXT NOT NULL,
    -- A digest of the two policies compared, to tell when the report is out of date.
    compared TEXT NOT NULL,
    report TEXT NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (org, member)
);

-- A developer's word that the event `seq` stopped a harmless call, until an admin dismisses it.
CREATE TABLE wrong_blocks (
    org TEXT NOT NULL REFERENCES organizations (id) ON DELETE CASCADE,
    seq BIGINT NOT NULL,
    reported_by TEXT NOT NULL,
    rule TEXT NOT NULL,
    note TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    dismissed_by TEXT,
    PRIMARY KEY (org, seq)
);
