-- The days' tables that ended before $1, with the start of each day. They are found by name, since
-- an earlier pass may have stopped after detaching one. A half-detached one blocks the others, so it
-- is first. A day's messages go before its results, without which they cannot be read.
SELECT relname::text, parent, day::timestamp AT TIME ZONE 'UTC', inhdetachpending
FROM pg_class
LEFT JOIN pg_inherits ON inhrelid = pg_class.oid,
LATERAL substring(relname::text FROM '^(messages|results)_\d{8}$') AS parent,
LATERAL to_date(substring(relname::text FROM '^(?:messages|results)_(\d{8})$'), 'YYYYMMDD') AS day
WHERE relkind = 'r' AND pg_table_is_visible(pg_class.oid)
  AND (day + 1)::timestamp AT TIME ZONE 'UTC' <= $1
ORDER BY inhdetachpending IS TRUE DESC, day, parent
