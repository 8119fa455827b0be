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
UNION ALL
-- Those that were held back and are soon due again, as if they were at a gate.
SELECT lanes.name || '//retry', count(*), min(soon.send_at)
FROM unnest($1::text[]) AS lanes (name),
LATERAL (
    SELECT (SELECT send_at FROM messages WHERE messages.id = pending.id) FROM pending
    WHERE lane = lanes.name AND due_at > $3 AND due_at <= $3 + interval '1 minute'
    ORDER BY due_at LIMIT 10000
) soon
WHERE strpos(lanes.name, '/') = 0 AND soon.send_at <= $3
GROUP BY lanes.name
