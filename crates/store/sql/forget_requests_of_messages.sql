-- Removes what points to the next messages after $1 and before $2, and gives the last one's id.
WITH batch AS MATERIALIZED (
    SELECT id, request_hash FROM messages WHERE id > $1 AND id < $2 ORDER BY id LIMIT $3
), no_requests AS (
    -- A request id that an earlier pass freed may belong to a new message by now.
    DELETE FROM requests
    WHERE request_hash = ANY (ARRAY(SELECT request_hash FROM batch)) AND message_id < $2
), no_letters AS (
    DELETE FROM dead_letters WHERE id = ANY (ARRAY(SELECT id FROM batch))
)
SELECT id FROM batch ORDER BY id DESC LIMIT 1
