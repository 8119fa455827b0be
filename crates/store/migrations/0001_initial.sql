-- "Sealed" columns hold a key id, a nonce and AES-256-GCM-SIV ciphertext. Columns named *_hash hold
-- 128 bits of an HMAC under the index key, as uuid because that type is compact and quick.

-- The index key is permanent. Data keys can be added. The master key wraps them all.
CREATE TABLE keyring (
    id smallint PRIMARY KEY,
    purpose text NOT NULL CHECK (purpose IN ('index', 'data')),
    wrapped bytea NOT NULL,
    -- A new data key is known to every process before any of them seals with it.
    seals_from timestamptz NOT NULL DEFAULT 'epoch'
);

CREATE TABLE catalogs (
    revision bigint PRIMARY KEY,
    source text NOT NULL,
    applied_at timestamptz NOT NULL DEFAULT now()
);

-- Every wording that a template has had, for the messages that were accepted with it.
CREATE TABLE template_versions (
    name text NOT NULL,
    version integer NOT NULL,
    definition json NOT NULL,
    PRIMARY KEY (name, version)
);

CREATE TABLE api_keys (
    id uuid PRIMARY KEY,
    app text NOT NULL,
    label text NOT NULL,
    secret_hash uuid NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);

-- What an operator has stopped for now.
CREATE TABLE pauses (
    kind text NOT NULL CHECK (kind IN ('channel', 'app', 'template')),
    name text NOT NULL,
    paused_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (kind, name)
);

-- One row, raised by every change to the four tables above or to a campaign's state.
-- Each process polls it.
CREATE TABLE config_generation (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    generation bigint NOT NULL
);
INSERT INTO config_generation (generation) VALUES (0);

-- Apart from messages, because a unique key cannot span their partitions.
CREATE TABLE requests (
    request_hash uuid PRIMARY KEY,
    content_hash uuid NOT NULL,
    message_id uuid NOT NULL
);
-- The request of an erased message has no content, and the time of the erasure for a message id.
CREATE INDEX ON requests (message_id) WHERE content_hash = '00000000-0000-0000-0000-000000000000';

-- What never changes. Ids are version 7 UUIDs, so a range of ids is a range of time.
CREATE TABLE messages (
    id uuid PRIMARY KEY,
    phone_hash uuid NOT NULL,
    request_hash uuid NOT NULL,
    replay_of uuid,
    send_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    template_version integer NOT NULL,
    segments integer NOT NULL,
    app text NOT NULL,
    template text NOT NULL,
    category text NOT NULL,
    -- Sealed: the number and the request id.
    envelope bytea NOT NULL,
    -- Sealed. Null for a login code, whose parameters are in pending and go with that row.
    params bytea
) PARTITION BY RANGE (id);
CREATE INDEX ON messages (phone_hash, id);
CREATE INDEX ON messages (app, id);

-- The progress of unfinished messages. It is the only table that workers poll.
CREATE TABLE pending (
    id uuid PRIMARY KEY,
    due_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    revision integer NOT NULL,
    -- What is due: a category to send in, 'lease', 'doubt/<account>' or 'receipt/<account>'.
    -- In '<category>/<gate>' it waits for that gate to open, and is due when it expires.
    lane text COLLATE "C" NOT NULL,
    state text NOT NULL CHECK (state IN ('QUEUED', 'SENDING', 'SUBMITTED')),
    -- The attempts and what is known of them, from which the state is derived. It is JSON, kept as
    -- text because the json type would parse it at every write.
    facts text NOT NULL,
    code bytea
) WITH (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);
CREATE INDEX ON pending (lane, due_at);

-- Where that progress moves when the message is final.
CREATE TABLE results (
    id uuid PRIMARY KEY,
    updated_at timestamptz NOT NULL,
    revision integer NOT NULL,
    state text NOT NULL CHECK (state NOT IN ('QUEUED', 'SENDING', 'SUBMITTED')),
    reason text NOT NULL,
    facts text NOT NULL
) PARTITION BY RANGE (id);
CREATE INDEX ON results (state, id) WHERE state <> 'DELIVERED';

-- The handset guard: the sends that count against each number, written with every claim.
CREATE TABLE handsets (
    phone_hash uuid PRIMARY KEY,
    last_message uuid NOT NULL,
    lapses_at timestamptz NOT NULL,
    revision integer NOT NULL,
    history text NOT NULL
) WITH (fillfactor = 90);

-- Vendors' pushes that have been acknowledged and not yet applied.
CREATE TABLE inbox (
    id uuid PRIMARY KEY,
    received_at timestamptz NOT NULL,
    due_at timestamptz NOT NULL,
    account text NOT NULL,
    kind text NOT NULL CHECK (kind IN ('receipts', 'replies')),
    -- Sealed.
    payload bytea NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);
CREATE INDEX ON inbox (due_at);
-- Ciphertext does not compress, and trying takes time.
ALTER TABLE inbox ALTER payload SET STORAGE EXTERNAL;

-- What handsets have sent back.
CREATE TABLE replies (
    id uuid PRIMARY KEY,
    phone_hash uuid NOT NULL,
    -- The same for a reply that the vendor pushes again.
    identity_hash uuid NOT NULL UNIQUE,
    received_at timestamptz NOT NULL,
    account text NOT NULL,
    -- Sealed: the number and the text.
    content bytea NOT NULL
);
CREATE INDEX ON replies (phone_hash, id);

-- The three blocklists. An opt-out stays after new consent, since other apps are still bound by it.
CREATE TABLE blocks (
    phone_hash uuid NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    list text NOT NULL CHECK (list IN ('opt_out', 'complaint', 'carrier')),
    categories text[] NOT NULL,
    -- Such as 'reply:<account>', 'receipt:<code>' or the operator's own word.
    source text NOT NULL,
    -- Sealed, for exports. Null once the number has been erased.
    number bytea,
    PRIMARY KEY (phone_hash, list)
);
-- For listing one list. Being partial, it can never be chosen for the look-up of a number.
CREATE INDEX ON blocks (list, phone_hash) WHERE number IS NOT NULL;

-- Every consent to marketing, and every withdrawal. The latest for an app is the one in force.
CREATE TABLE consents (
    phone_hash uuid NOT NULL,
    given_at timestamptz NOT NULL,
    recorded_at timestamptz NOT NULL DEFAULT now(),
    granted boolean NOT NULL,
    app text NOT NULL,
    source text NOT NULL,
    -- Sealed, since a reference can quote the number. Empty once the number has been erased.
    evidence bytea NOT NULL,
    PRIMARY KEY (phone_hash, app, given_at, granted)
);

-- Refused sends, counted on a best-effort basis.
CREATE TABLE refusals (
    phone_hash uuid NOT NULL,
    minute timestamptz NOT NULL,
    last_at timestamptz NOT NULL,
    count integer NOT NULL,
    app text NOT NULL,
    template text NOT NULL,
    reason text NOT NULL,
    PRIMARY KEY (phone_hash, minute, app, template, reason)
);

CREATE TABLE dead_letters (
    -- For a message, the message's id.
    id uuid PRIMARY KEY,
    replay_id uuid,
    created_at timestamptz NOT NULL DEFAULT now(),
    kind text NOT NULL CHECK (kind IN ('message', 'receipt', 'record')),
    state text NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'replayed', 'discarded', 'settled')),
    reason text NOT NULL,
    source text NOT NULL,
    -- For a push, its kind in the inbox.
    push_kind text,
    -- Sealed: what could not be read.
    payload bytea
);
CREATE INDEX ON dead_letters (id) WHERE state = 'open';

-- The roll-ups behind reports and budgets. They name no number or message, and outlive both.
-- Money is in millionths of the currency, which is empty where the channel had no price.
CREATE TABLE rollups (
    sent bigint NOT NULL,
    marketing_sent bigint NOT NULL,
    delivered bigint NOT NULL,
    delivery_millis bigint NOT NULL,
    opt_outs bigint NOT NULL,
    segments bigint NOT NULL,
    vendor_segments bigint NOT NULL,
    cost bigint NOT NULL,
    unsettled bigint NOT NULL,
    day date NOT NULL,
    app text NOT NULL,
    template text NOT NULL,
    channel text NOT NULL,
    account text NOT NULL,
    currency text NOT NULL,
    PRIMARY KEY (day, app, template, channel, account, currency)
) WITH (fillfactor = 70);

-- What is still to be added to them. Writers only append, so none waits for another's row.
CREATE TABLE rollup_changes (LIKE rollups)
WITH (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);

-- One statement moves a change from the one to the other, so sums over this are always exact.
CREATE VIEW current_rollups AS SELECT * FROM rollups UNION ALL SELECT * FROM rollup_changes;

-- The same by the minute in which they were folded, for the console's charts. Kept for a week.
CREATE TABLE minute_rollups (
    minute timestamptz NOT NULL,
    sent bigint NOT NULL,
    delivered bigint NOT NULL,
    delivery_millis bigint NOT NULL,
    cost bigint NOT NULL,
    currency text NOT NULL,
    PRIMARY KEY (minute, currency)
) WITH (fillfactor = 70);

-- Counts of what is waiting, taken by one gateway at a time. A row has its minute's latest.
CREATE TABLE backlogs (
    minute timestamptz PRIMARY KEY,
    counted_at timestamptz NOT NULL,
    -- The highest total in the minute.
    peak bigint NOT NULL,
    counts json NOT NULL
) WITH (fillfactor = 70);

-- Events, as the statement that made them wrote them: a row for each app and campaign. A message's
-- event has its revision, state and reason. A reply's has only its id.
CREATE TABLE new_events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    campaign uuid,
    finished integer NOT NULL DEFAULT 0,
    delivered integer NOT NULL DEFAULT 0,
    app text NOT NULL,
    subjects uuid[] NOT NULL,
    revisions integer[],
    states text[],
    reasons text[]
) WITH (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);

-- The same, once number_events has given each its place in one order.
CREATE TABLE events (
    last_place bigint PRIMARY KEY,
    created_at timestamptz NOT NULL,
    app text NOT NULL,
    subjects uuid[] NOT NULL,
    revisions integer[],
    states text[],
    reasons text[]
);
CREATE INDEX ON events (app, last_place);
CREATE INDEX ON events (created_at, last_place);

-- One row: the last place given out, and the last that Kafka has taken.
CREATE TABLE event_log (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    last_place bigint NOT NULL,
    published bigint NOT NULL,
    publishing_until timestamptz NOT NULL
);
INSERT INTO event_log (last_place, published, publishing_until) VALUES (0, 0, 'epoch');

-- Events that an app's webhook has yet to take.
CREATE TABLE webhook_deliveries (
    place bigint PRIMARY KEY,
    created_at timestamptz NOT NULL,
    due_at timestamptz NOT NULL,
    subject uuid NOT NULL,
    tries integer NOT NULL,
    revision integer,
    app text NOT NULL,
    state text,
    reason text
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);
CREATE INDEX ON webhook_deliveries (app, due_at);

-- Codes that Hongyan made. A row goes within seconds of its use or its end.
CREATE TABLE verifications (
    id uuid PRIMARY KEY,
    -- Of the app, number and purpose. Null once it is used or another has taken its place.
    slot_hash uuid UNIQUE,
    code_hash uuid NOT NULL,
    -- The last that carried it. A code that has never been sent does not pass.
    message_id uuid,
    expires_at timestamptz NOT NULL,
    day date NOT NULL,
    guesses integer NOT NULL DEFAULT 0,
    used boolean NOT NULL DEFAULT false,
    app text NOT NULL,
    country text NOT NULL,
    -- Sealed, for sending it again.
    code bytea NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);
CREATE INDEX ON verifications (expires_at);

CREATE TABLE verification_rollups (
    codes bigint NOT NULL,
    used bigint NOT NULL,
    day date NOT NULL,
    app text NOT NULL,
    channel text NOT NULL,
    country text NOT NULL,
    PRIMARY KEY (day, app, channel, country)
) WITH (fillfactor = 70);

CREATE TABLE campaigns (
    id uuid PRIMARY KEY,
    -- When it was last started, paused or ended.
    changed_at timestamptz NOT NULL DEFAULT now(),
    start_at timestamptz,
    -- When its next rows are due, and until when one gateway has them to itself.
    due_at timestamptz NOT NULL DEFAULT 'epoch',
    leased_until timestamptz NOT NULL DEFAULT 'epoch',
    rate integer NOT NULL DEFAULT 0,
    row_count integer NOT NULL DEFAULT 0,
    next_row integer NOT NULL DEFAULT 0,
    accepted integer NOT NULL DEFAULT 0,
    refused integer NOT NULL DEFAULT 0,
    finished integer NOT NULL DEFAULT 0,
    delivered integer NOT NULL DEFAULT 0,
    state text NOT NULL DEFAULT 'loading'
        CHECK (state IN ('loading', 'ready', 'running', 'paused', 'done', 'cancelled')),
    reason text NOT NULL DEFAULT '',
    app text NOT NULL,
    template text NOT NULL,
    name text NOT NULL,
    preview json NOT NULL DEFAULT '{}',
    -- The last message of each recent batch, which shows whether the queue keeps up.
    recent uuid[] NOT NULL DEFAULT '{}'
) WITH (fillfactor = 50);
CREATE INDEX ON campaigns (state);

-- A row's message is found through `requests`, by an id made from its campaign and place.
CREATE TABLE campaign_rows (
    campaign uuid NOT NULL,
    place integer NOT NULL,
    line integer NOT NULL,
    phone_hash uuid,
    -- Why it is not sent. Empty for a valid row.
    reason text NOT NULL,
    -- Sealed: the number, and the parameters or the cause. Null once the number has been erased.
    content bytea,
    PRIMARY KEY (campaign, place)
);
CREATE INDEX ON campaign_rows (campaign, place) WHERE reason <> '';
CREATE INDEX ON campaign_rows (campaign, phone_hash) WHERE phone_hash IS NOT NULL;

-- One row: the latest pass of retention that ran to its end.
CREATE TABLE retention (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    finished_at timestamptz NOT NULL,
    period interval NOT NULL
);
INSERT INTO retention (finished_at, period) VALUES ('epoch', '0');

-- Admin calls and look-ups of numbers. The time is in the id.
CREATE TABLE audit_log (
    id uuid PRIMARY KEY,
    phone_hash uuid,
    method text NOT NULL,
    key text NOT NULL,
    -- Empty until the call has ended.
    outcome text NOT NULL,
    -- Sealed: the caller's address, and what the call was about.
    details bytea NOT NULL
);
CREATE INDEX ON audit_log (phone_hash, id) WHERE phone_hash IS NOT NULL;

-- The next two are unlogged, since what they hold is soon learnt again after a crash.

-- The workers that are running. They divide each account's rate and concurrency among them.
CREATE UNLOGGED TABLE workers (
    id uuid PRIMARY KEY,
    joined_at timestamptz NOT NULL,
    seen_at timestamptz NOT NULL,
    report json NOT NULL
);

-- What came of the calls that began in each slot of the quality window.
CREATE UNLOGGED TABLE channel_tallies (
    channel text NOT NULL,
    slot timestamptz NOT NULL,
    accepted bigint NOT NULL,
    throttled bigint NOT NULL,
    delivered bigint NOT NULL,
    delivery_millis bigint NOT NULL,
    PRIMARY KEY (channel, slot)
);

-- How a number stands with an app: its entries on the blocklists, and the time of the consent in
-- force. It gives one row, and the planner inlines it.
CREATE FUNCTION standing_of(number_hash uuid, sender text, category text)
RETURNS TABLE (blocks text, consented_at timestamptz) LANGUAGE sql STABLE AS $$
SELECT listed.entries, CASE WHEN category = 'marketing' OR listed.entries IS NOT NULL THEN (
    SELECT CASE WHEN granted THEN given_at END FROM consents
    WHERE phone_hash = number_hash AND app = sender ORDER BY given_at DESC, granted LIMIT 1
) END
FROM (
    SELECT json_agg(json_build_object(
               'list', list, 'categories', categories,
               'created_at', (extract(epoch FROM created_at) * 1000)::bigint,
               'expires_at', (extract(epoch FROM expires_at) * 1000)::bigint))::text AS entries
    FROM blocks WHERE phone_hash = number_hash
) listed
$$;

-- Makes the partitions from yesterday to a week ahead, one for each UTC day.
CREATE FUNCTION add_partitions() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    today date := (now() AT TIME ZONE 'UTC')::date;
    parent text;
    child text;
    bounds text[];
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('hongyan partitions'));
    FOR ahead IN -1..7 LOOP
        SELECT array_agg(
                   rpad(lpad(to_hex((today + ahead + edge - date '1970-01-01') * 86400000::bigint), 12, '0'), 32, '0')
                   ORDER BY edge)
        INTO bounds FROM generate_series(0, 1) edge;
        FOREACH parent IN ARRAY ARRAY['messages', 'results'] LOOP
            child := parent || '_' || to_char(today + ahead, 'YYYYMMDD');
            CONTINUE WHEN EXISTS (
                SELECT FROM pg_class WHERE relname = child AND pg_table_is_visible(oid));
            -- Attaching, unlike CREATE TABLE ... PARTITION OF, does not block writers.
            EXECUTE format('CREATE TABLE %I (LIKE %I INCLUDING CONSTRAINTS)', child, parent);
            EXECUTE format('ALTER TABLE %I ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)',
                           parent, child, bounds[1], bounds[2]);
        END LOOP;
    END LOOP;
END
$$;

-- Gives new events their places, and returns the last place. One caller at a time does so, and holds
-- its lock until it commits. So a reader that has seen a place has seen all before it, which a
-- sequence alone would not promise.
CREATE FUNCTION number_events(webhook_apps text[]) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    base bigint;
BEGIN
    SELECT last_place INTO base FROM event_log
    WHERE EXISTS (SELECT FROM new_events ORDER BY id LIMIT 1) FOR UPDATE SKIP LOCKED;
    IF FOUND THEN
        WITH taken AS (
            DELETE FROM new_events
            WHERE id = ANY (ARRAY(SELECT id FROM new_events ORDER BY id LIMIT 200)) RETURNING *
        ), numbered AS (
            INSERT INTO events
            SELECT base + sum(cardinality(subjects)) OVER (ORDER BY id), statement_timestamp(),
                   app, subjects, revisions, states, reasons
            FROM taken RETURNING *, last_place - cardinality(subjects) AS place_before
        ), hooked AS (
            INSERT INTO webhook_deliveries
            SELECT place_before + nth, created_at, created_at, subject, 0, revision, app, state, reason
            FROM numbered, unnest(subjects, revisions, states, reasons)
                 WITH ORDINALITY AS event (subject, revision, state, reason, nth)
            WHERE app = ANY (webhook_apps)
        ), counted AS (
            UPDATE campaigns
            SET (finished, delivered) = (
                SELECT campaigns.finished + sum(taken.finished), campaigns.delivered + sum(taken.delivered)
                FROM taken WHERE campaign = campaigns.id)
            WHERE id = ANY (ARRAY(SELECT DISTINCT campaign FROM taken))
        )
        UPDATE event_log SET last_place = (SELECT coalesce(max(last_place), base) FROM numbered);
    END IF;
    RETURN (SELECT last_place FROM event_log);
END
$$;
