-- Notes that a worker is running. Gives how long it has been, and its rank among those that are.
WITH own AS (
    INSERT INTO workers (id, joined_at, seen_at, report) VALUES ($1, now(), now(), $2::json)
    ON CONFLICT (id) DO UPDATE
    SET seen_at = now(), report = excluded.report,
        joined_at = CASE WHEN workers.seen_at > now() - $3 THEN workers.joined_at ELSE now() END
    RETURNING joined_at
), forgotten AS (
    DELETE FROM workers WHERE id IN (
        SELECT id FROM workers WHERE id <> $1 AND seen_at < now() - interval '1 hour'
        FOR UPDATE SKIP LOCKED)
)
SELECT (SELECT joined_at FROM own), count(*) FILTER (WHERE id < $1), count(*) + 1
FROM workers WHERE id <> $1 AND seen_at > now() - $3
