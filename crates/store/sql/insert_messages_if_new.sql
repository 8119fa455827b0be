-- Stores each message whose request id is free, and returns the ids of those stored.
WITH input AS (
    SELECT * FROM unnest(
        $1::uuid[], $2::uuid[], $3::uuid[], $4::uuid[], $5::uuid[], $6::timestamptz[],
        $7::timestamptz[], $8::timestamptz[], $9::integer[], $10::integer[], $11::text[],
        $12::text[], $13::text[], $14::text[], $15::bytea[], $16::bytea[]
    ) AS input (
        id, phone_hash, request_hash, content_hash, replay_of, send_at,
        expires_at, due_at, template_version, segments, app,
        template, category, facts, envelope, params)
), remembered AS (
    -- In key order, so that two gateways with overlapping batches cannot deadlock.
    INSERT INTO requests (request_hash, content_hash, message_id)
    SELECT request_hash, content_hash, id FROM input ORDER BY request_hash, id
    ON CONFLICT DO NOTHING
    RETURNING message_id
), fresh AS (
    SELECT * FROM input WHERE id IN (SELECT message_id FROM remembered)
), stored AS (
    INSERT INTO messages (
        id, phone_hash, request_hash, replay_of, send_at, expires_at, template_version, segments,
        app, template, category, envelope, params)
    SELECT id, phone_hash, request_hash, replay_of, send_at, expires_at, template_version, segments,
           app, template, category, envelope, CASE WHEN category <> 'verification' THEN params END
    FROM fresh
)
INSERT INTO pending (id, due_at, updated_at, revision, lane, state, facts, code)
SELECT id, due_at, now(), 1, category, 'QUEUED', facts::json,
       CASE WHEN category = 'verification' THEN params END
FROM fresh
RETURNING id
