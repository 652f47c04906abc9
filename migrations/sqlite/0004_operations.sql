-- The server's signed word for the hash of the event `seq`. After retention, the first one is where the log now starts.
CREATE TABLE checkpoints (
    org TEXT NOT NULL REFERENCES organizations (id) ON DELETE CASCADE,
    seq BIGINT NOT NULL,
    payload TEXT NOT NULL,
    signature TEXT NOT NULL,
    PRIMARY KEY (org, seq)
);

-- An organization with no row here keeps its events for ever.
CREATE TABLE retention (
    org TEXT NOT NULL PRIMARY KEY REFERENCES organizations (id) ON DELETE CASCADE,
    days BIGINT NOT NULL
);

CREATE TABLE webhooks (
    org TEXT NOT NULL REFERENCES organizations (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    host TEXT NOT NULL,
    format TEXT NOT NULL,
    -- Separated by spaces.
    topics TEXT NOT NULL,
    -- The URL, which for Slack is a credential, and the signing secret. Encrypted.
    target TEXT NOT NULL,
    -- The last event that was looked at for this webhook.
    seq BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (org, id)
);
