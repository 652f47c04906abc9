-- Times are milliseconds since 1970, flags are 0 or 1, and a `hash` is the SHA-256 of a token.

CREATE TABLE server (
    name  TEXT NOT NULL PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE organizations (
    id         TEXT NOT NULL PRIMARY KEY,
    name       TEXT NOT NULL,
    -- Goes up with every change that a replica may have cached.
    revision   BIGINT NOT NULL DEFAULT 0,
    -- Here and below: the reason for a freeze, while there is one.
    frozen     TEXT,
    created_at BIGINT NOT NULL
);

-- Anyone can invite any address, so only an address proved by mail is unique.
CREATE TABLE accounts (
    id            TEXT NOT NULL PRIMARY KEY,
    email         TEXT NOT NULL,
    password_hash TEXT NOT NULL,
    proved        BIGINT NOT NULL
);
CREATE INDEX accounts_email ON accounts (email);
CREATE UNIQUE INDEX accounts_proved_email ON accounts (email) WHERE proved = 1;

CREATE TABLE members (
    org         TEXT NOT NULL REFERENCES organizations (id) ON DELETE CASCADE,
    id          TEXT NOT NULL,
    email       TEXT NOT NULL,
    name        TEXT NOT NULL,
    role        TEXT NOT NULL,
    account     TEXT REFERENCES accounts (id) ON DELETE SET NULL,
    sso_subject TEXT,
    frozen      TEXT,
    -- NULL while the member is only invited.
    joined_at   BIGINT,
    PRIMARY KEY (org, id),
    UNIQUE (org, email),
    UNIQUE (org, sso_subject)
);
CREATE INDEX members_account ON members (account);

CREATE TABLE teams (
    org  TEXT NOT NULL REFERENCES organizations (id) ON DELETE CASCADE,
    id   TEXT NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (org, id),
    UNIQUE (org, name)
);

CREATE TABLE team_members (
    org    TEXT NOT NULL,
    member TEXT NOT NULL,
    team   TEXT NOT NULL,
    PRIMARY KEY (org, member, team),
    FOREIGN KEY (org, member) REFERENCES members (org, id) ON DELETE CASCADE,
    FOREIGN KEY (org, team) REFERENCES teams (org, id) ON DELETE CASCADE
);

-- A password opens an account, with all its organizations. Single sign-on opens one member and nothing else.
CREATE TABLE logins (
    hash        TEXT NOT NULL PRIMARY KEY,
    account     TEXT REFERENCES accounts (id) ON DELETE CASCADE,
    current_org TEXT,
    org         TEXT,
    member      TEXT,
    expires_at  BIGINT NOT NULL,
    FOREIGN KEY (org, member) REFERENCES members (org, id) ON DELETE CASCADE
);
CREATE INDEX logins_account ON logins (account);

-- One-time links: to found an organization, to join one as a member, or to reset a member's password.
CREATE TABLE links (
    hash       TEXT NOT NULL PRIMARY KEY,
    purpose    TEXT NOT NULL,
    org        TEXT,
    member     TEXT,
    -- The link was only ever sent to the address, so using it proves the address.
    mailed     BIGINT NOT NULL,
    -- The member who was given the link to pass on.
    shown_to   TEXT,
    expires_at BIGINT NOT NULL,
    FOREIGN KEY (org, member) REFERENCES members (org, id) ON DELETE CASCADE
);

CREATE TABLE attempts (
    subject    TEXT NOT NULL PRIMARY KEY,
    made       BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE tokens (
    org        TEXT NOT NULL,
    id         TEXT NOT NULL,
    member     TEXT NOT NULL,
    kind       TEXT NOT NULL,
    name       TEXT NOT NULL,
    hash       TEXT NOT NULL UNIQUE,
    scopes     TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    used_at    BIGINT,
    PRIMARY KEY (org, id),
    FOREIGN KEY (org, member) REFERENCES members (org, id) ON DELETE CASCADE
);

CREATE TABLE devices (
    org        TEXT NOT NULL,
    id         TEXT NOT NULL,
    member     TEXT NOT NULL,
    name       TEXT NOT NULL,
    platform   TEXT NOT NULL,
    hash       TEXT NOT NULL UNIQUE,
    frozen     TEXT,
    -- What the shim last said of itself, as JSON.
    report     TEXT,
    created_at BIGINT NOT NULL,
    -- Only a CI device expires.
    expires_at BIGINT,
    revoked_at BIGINT,
    started_at BIGINT,
    called_at  BIGINT,
    PRIMARY KEY (org, id),
    FOREIGN KEY (org, member) REFERENCES members (org, id) ON DELETE CASCADE
);
CREATE INDEX devices_member ON devices (org, member);

CREATE TABLE pairings (
    hash       TEXT NOT NULL PRIMARY KEY,
    user_code  TEXT NOT NULL UNIQUE,
    name       TEXT NOT NULL,
    platform   TEXT NOT NULL,
    address    TEXT NOT NULL,
    org        TEXT,
    member     TEXT,
    denied     BIGINT NOT NULL DEFAULT 0,
    expires_at BIGINT NOT NULL,
    FOREIGN KEY (org, member) REFERENCES members (org, id) ON DELETE CASCADE
);

CREATE TABLE sso_providers (
    org           TEXT NOT NULL PRIMARY KEY REFERENCES organizations (id) ON DELETE CASCADE,
    issuer        TEXT NOT NULL,
    client_id     TEXT NOT NULL,
    -- Encrypted with a key derived from the server's secret.
    client_secret TEXT NOT NULL,
    -- Scopes, the groups claim, and what each group maps to, as JSON.
    options       TEXT NOT NULL,
    required      BIGINT NOT NULL
);
