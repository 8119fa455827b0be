-- Applies late facts to final messages, and closes the dead letters that those facts settle.
WITH change AS (
    SELECT * FROM unnest($1::uuid[], $2::integer[], $3::text[], $4::text[], $5::text[], $6::boolean[])
    AS change (id, revision, state, reason, facts, is_dead_letter)
), corrected AS (
    UPDATE results
    SET updated_at = now(), revision = change.revision + 1, state = change.state,
        reason = change.reason, facts = change.facts::json
    FROM change
    WHERE results.id = ANY ($1) AND results.id = change.id AND results.revision = change.revision
    RETURNING results.id, change.is_dead_letter
), settled AS (
    UPDATE dead_letters SET state = 'settled'
    WHERE id = ANY (ARRAY(SELECT id FROM corrected WHERE NOT is_dead_letter)) AND state = 'open'
)
SELECT id FROM corrected
