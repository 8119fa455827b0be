-- Applies late facts to final messages, and closes the dead letters that those facts settle.
WITH change AS (
    SELECT * FROM unnest(
        $1::uuid[], $2::integer[], $3::text[], $4::text[], $5::text[], $6::text[], $7::uuid[],
        $8::boolean[], $9::boolean[]
    ) AS change (id, revision, state, reason, facts, app, campaign, is_dead_letter, is_news)
), corrected AS (
    UPDATE results
    SET updated_at = now(), revision = change.revision + 1, state = change.state,
        reason = change.reason, facts = change.facts::json
    FROM change
    WHERE results.id = ANY ($1) AND results.id = change.id AND results.revision = change.revision
    RETURNING change.*
), told AS (
    INSERT INTO new_events (campaign, delivered, app, subjects, revisions, states, reasons)
    SELECT campaign, count(*) FILTER (WHERE state = 'DELIVERED'), app,
           array_agg(id), array_agg(revision + 1), array_agg(state), array_agg(reason)
    FROM corrected WHERE is_news GROUP BY app, campaign
), settled AS (
    UPDATE dead_letters SET state = 'settled'
    WHERE id = ANY (ARRAY(SELECT id FROM corrected WHERE NOT is_dead_letter)) AND state = 'open'
), rolled_up AS (
    INSERT INTO rollup_changes
    SELECT sum(sent), sum(marketing_sent), sum(delivered), sum(delivery_millis), sum(opt_outs),
           sum(segments), sum(vendor_segments), sum(cost), sum(unsettled),
           date '1970-01-01' + day, app, template, channel, account, currency
    FROM unnest(
        $10::uuid[], $11::bigint[], $12::bigint[], $13::bigint[], $14::bigint[], $15::bigint[],
        $16::bigint[], $17::bigint[], $18::bigint[], $19::bigint[], $20::integer[], $21::text[],
        $22::text[], $23::text[], $24::text[], $25::text[]
    ) AS figures (
        id, sent, marketing_sent, delivered, delivery_millis, opt_outs,
        segments, vendor_segments, cost, unsettled, day, app,
        template, channel, account, currency)
    -- IS TRUE makes it a hashed look-up. As a join, it can be planned as a loop within a loop.
    WHERE (id IN (SELECT id FROM corrected)) IS TRUE
    GROUP BY day, app, template, channel, account, currency
)
SELECT id FROM corrected
