-- Writes new progress where the message, and its handset if one is given, are still as they were
-- read. Returns the ids written. It is one statement, so a frozen process never holds a lock.
WITH change AS (
    SELECT * FROM unnest(
        $1::uuid[], $2::integer[], $3::text[], $4::text[], $5::text[], $6::text[], $7::uuid[],
        $8::text[], $9::timestamptz[], $10::boolean[], $11::uuid[], $12::integer[], $13::text[],
        $14::timestamptz[]
    ) AS change (
        id, revision, state, reason, facts, app, campaign,
        lane, due_at, is_dead_letter, phone_hash, handset_revision, history,
        lapses_at)
), held AS MATERIALIZED (
    -- Messages are locked in the order given, which is by id, and then handsets by hash, so that
    -- two batches cannot deadlock.
    SELECT change.* FROM change,
    LATERAL (SELECT revision FROM pending WHERE id = change.id LIMIT 1 FOR UPDATE) locked
    WHERE locked.revision = change.revision
), guarded AS (
    INSERT INTO handsets (phone_hash, last_message, lapses_at, revision, history)
    SELECT phone_hash, id, lapses_at, handset_revision + 1, history::json
    FROM held WHERE phone_hash IS NOT NULL ORDER BY phone_hash
    ON CONFLICT (phone_hash) DO UPDATE
    SET last_message = excluded.last_message, lapses_at = excluded.lapses_at,
        revision = excluded.revision, history = excluded.history
    WHERE handsets.revision = excluded.revision - 1
    RETURNING phone_hash
), won AS MATERIALIZED (
    SELECT * FROM held WHERE phone_hash IS NULL OR phone_hash IN (SELECT phone_hash FROM guarded)
), continued AS (
    -- The row always exists. An upsert finds it by key whatever the table's statistics say.
    INSERT INTO pending (id, due_at, updated_at, revision, lane, state, facts)
    SELECT id, due_at, now(), revision + 1, lane, state, facts::json FROM won WHERE lane IS NOT NULL
    ON CONFLICT (id) DO UPDATE
    SET due_at = excluded.due_at, updated_at = excluded.updated_at, revision = excluded.revision,
        lane = excluded.lane, state = excluded.state, facts = excluded.facts
), finished AS (
    DELETE FROM pending WHERE id = ANY (ARRAY(SELECT id FROM won WHERE lane IS NULL))
), archived AS (
    INSERT INTO results (id, updated_at, revision, state, reason, facts)
    SELECT id, now(), revision + 1, state, reason, facts::json FROM won WHERE lane IS NULL
), dead AS (
    INSERT INTO dead_letters (id, kind, reason, source)
    SELECT id, 'message', reason, app FROM won WHERE is_dead_letter
), told AS (
    INSERT INTO new_events (campaign, finished, delivered, app, subjects, revisions, states, reasons)
    SELECT campaign, count(*), count(*) FILTER (WHERE state = 'DELIVERED'), app,
           array_agg(id), array_agg(revision + 1), array_agg(state), array_agg(reason)
    FROM won WHERE lane IS NULL GROUP BY app, campaign
), rolled_up AS (
    INSERT INTO rollup_changes
    SELECT sum(sent), sum(marketing_sent), sum(delivered), sum(delivery_millis), sum(opt_outs),
           sum(segments), sum(vendor_segments), sum(cost), sum(unsettled),
           date '1970-01-01' + day, app, template, channel, account, currency
    FROM unnest(
        $15::uuid[], $16::bigint[], $17::bigint[], $18::bigint[], $19::bigint[], $20::bigint[],
        $21::bigint[], $22::bigint[], $23::bigint[], $24::bigint[], $25::integer[], $26::text[],
        $27::text[], $28::text[], $29::text[], $30::text[]
    ) AS figures (
        id, sent, marketing_sent, delivered, delivery_millis, opt_outs,
        segments, vendor_segments, cost, unsettled, day, app,
        template, channel, account, currency)
    -- IS TRUE makes it a hashed look-up. As a join, it can be planned as a loop within a loop.
    WHERE (id IN (SELECT id FROM won)) IS TRUE
    GROUP BY day, app, template, channel, account, currency
)
SELECT id FROM won
