-- The end of each organization's hash chain. A trigger moves it with every event, so a removed tail shows.
CREATE TABLE event_heads (
    org TEXT NOT NULL PRIMARY KEY REFERENCES organizations (id) ON DELETE CASCADE,
    seq BIGINT NOT NULL DEFAULT 0,
    hash TEXT NOT NULL DEFAULT ''
) WITHOUT ROWID;

-- Every index here is paid for by each call, so filters use event_blocks instead. For the same reason there is no
-- foreign key: a row is only ever added under its organization's head, and a trigger removes it with the organization.
CREATE TABLE events (
    org TEXT NOT NULL,
    seq BIGINT NOT NULL,
    at BIGINT NOT NULL,
    kind TEXT NOT NULL,
    action TEXT,
    member TEXT,
    device TEXT,
    agent TEXT,
    run TEXT,
    decision TEXT,
    shadow TEXT,
    rule TEXT,
    approval TEXT,
    -- The id that the device gave its question or report.
    request TEXT,
    text TEXT NOT NULL,
    detail TEXT NOT NULL,
    -- Once text and detail are erased, their digest, which the hash covers in their place.
    erased TEXT,
    hash TEXT NOT NULL,
    PRIMARY KEY (org, seq)
);
CREATE UNIQUE INDEX events_by_request ON events (request, device, COALESCE(decision, ''), COALESCE(approval, ''))
    WHERE request IS NOT NULL;

CREATE TRIGGER events_move_head AFTER INSERT ON events BEGIN
    UPDATE event_heads SET seq = new.seq, hash = new.hash WHERE org = new.org AND seq < new.seq;
END;

CREATE TRIGGER events_follow_organization AFTER DELETE ON organizations BEGIN
    DELETE FROM events WHERE org = old.id;
END;

-- Events up to seq are in event_blocks and event_counts. Apart from the head, so that indexing never locks it.
CREATE TABLE event_marks (
    org TEXT NOT NULL PRIMARY KEY REFERENCES organizations (id) ON DELETE CASCADE,
    seq BIGINT NOT NULL
);

-- Which sorts of event each full block of the log holds: for everyone (who = ''), and for each member, device and run.
CREATE TABLE event_blocks (
    org TEXT NOT NULL REFERENCES organizations (id) ON DELETE CASCADE,
    who TEXT NOT NULL,
    block BIGINT NOT NULL,
    hour BIGINT NOT NULL,
    kind TEXT NOT NULL,
    agent TEXT NOT NULL,
    decision TEXT NOT NULL,
    shadow TEXT NOT NULL,
    rule TEXT NOT NULL,
    PRIMARY KEY (org, who, block, hour, kind, agent, decision, shadow, rule)
) WITHOUT ROWID;

-- What a search can rule out in each full block. A block with no row here is read.
CREATE TABLE event_sketches (
    org TEXT NOT NULL REFERENCES organizations (id) ON DELETE CASCADE,
    block BIGINT NOT NULL,
    sketch TEXT NOT NULL,
    PRIMARY KEY (org, block)
);

CREATE TABLE event_counts (
    org TEXT NOT NULL REFERENCES organizations (id) ON DELETE CASCADE,
    hour BIGINT NOT NULL,
    decision TEXT NOT NULL,
    shadow TEXT NOT NULL,
    rule TEXT NOT NULL,
    calls BIGINT NOT NULL,
    PRIMARY KEY (org, hour, decision, shadow, rule)
) WITHOUT ROWID;

-- Rate limits that all replicas share.
CREATE TABLE counters (
    org TEXT NOT NULL REFERENCES organizations (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    ends_at BIGINT NOT NULL,
    used BIGINT NOT NULL,
    PRIMARY KEY (org, name)
) WITHOUT ROWID;

CREATE TABLE frozen_runs (
    org TEXT NOT NULL REFERENCES organizations (id) ON DELETE CASCADE,
    device TEXT NOT NULL,
    run TEXT NOT NULL,
    frozen_by TEXT NOT NULL,
    PRIMARY KEY (org, device, run)
);

CREATE TABLE approvals (
    org TEXT NOT NULL REFERENCES organizations (id) ON DELETE CASCADE,
    id TEXT NOT NULL UNIQUE,
    member TEXT NOT NULL,
    email TEXT NOT NULL,
    device TEXT NOT NULL,
    device_name TEXT NOT NULL,
    -- A keyed hash of the exact call, its facts and its terms.
    binding TEXT NOT NULL,
    -- pending, approved, used, denied or revoked. One that is left pending or approved lapses at expires_at.
    state TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    -- The organization's last event before the hold.
    after_event BIGINT NOT NULL,
    -- The latest question to be held, and when it stops waiting.
    asked_by TEXT NOT NULL,
    waiting_until BIGINT NOT NULL,
    -- When more approvers are to be asked. NULL once they have been.
    escalate_at BIGINT,
    decided_at BIGINT,
    decided_by TEXT,
    note TEXT NOT NULL DEFAULT '',
    -- The yes covers every repeat until expires_at.
    standing BIGINT NOT NULL DEFAULT 0,
    -- When and by which question the yes was spent, and the agent's ids for that run and call.
    used_at BIGINT,
    used_by TEXT,
    used_run TEXT,
    used_call TEXT,
    -- The questions that were that call's later appearances.
    child_by TEXT,
    child_binding TEXT,
    permission_by TEXT,
    terms TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (org, id)
);
CREATE INDEX approvals_by_binding ON approvals (org, binding, expires_at);
CREATE INDEX approvals_by_run ON approvals (org, used_run, used_at) WHERE used_run IS NOT NULL;
CREATE INDEX approvals_open ON approvals (org, expires_at) WHERE state = 'pending';
CREATE INDEX approvals_decided ON approvals (decided_at) WHERE decided_at IS NOT NULL;
CREATE INDEX approvals_to_escalate ON approvals (escalate_at) WHERE escalate_at IS NOT NULL;

-- The members whom an approval concerns: its own, those asked, and those who said yes.
CREATE TABLE approval_members (
    org TEXT NOT NULL,
    member TEXT NOT NULL,
    approval TEXT NOT NULL,
    asked_at BIGINT,
    -- With a digest_at, the member is told in a digest, which is still to be sent while mailed_at is NULL.
    mailed_at BIGINT,
    digest_at BIGINT,
    approved_at BIGINT,
    -- How long this member's yes is to stand, or 0 for one use.
    approved_minutes BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (org, member, approval),
    FOREIGN KEY (org, approval) REFERENCES approvals (org, id) ON DELETE CASCADE
);
CREATE INDEX approval_members_by_approval ON approval_members (org, approval);
CREATE INDEX approval_members_by_mail ON approval_members (org, member, digest_at, mailed_at);
CREATE INDEX approval_digests_due ON approval_members (digest_at) WHERE digest_at IS NOT NULL AND mailed_at IS NULL;

CREATE TABLE outbox (
    org TEXT NOT NULL REFERENCES organizations (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    channel TEXT NOT NULL,
    recipient TEXT NOT NULL,
    subject TEXT NOT NULL,
    -- Encrypted, as mail holds links that approve. Emptied once there is nothing more to try.
    payload TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- When it is next tried, which is also how a sender holds its lease. NULL once delivered or given up.
    due_at BIGINT,
    attempts BIGINT NOT NULL DEFAULT 0,
    delivered_at BIGINT,
    error TEXT,
    PRIMARY KEY (org, id)
);
CREATE INDEX outbox_due ON outbox (channel, due_at) WHERE due_at IS NOT NULL;
