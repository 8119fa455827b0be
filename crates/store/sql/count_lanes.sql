-- For each of these lanes, how many are due by its time, and the send time of the first. The count
-- stops at a million, to keep it cheap.
SELECT lanes.name, counted.count, first.send_at
FROM unnest($1::text[], $2::timestamptz[]) AS lanes (name, due_by),
LATERAL (
    SELECT count(*) FROM (
        SELECT FROM pending WHERE lane = lanes.name AND due_at <= due_by LIMIT 1000000) due
) counted,
LATERAL (
    SELECT (SELECT send_at FROM messages WHERE messages.id = pending.id) FROM pending
    WHERE lane = lanes.name AND due_at <= due_by ORDER BY due_at LIMIT 1
) first
