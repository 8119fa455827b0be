-- Follows a CTE called `batch`, of rows from `events`. Gives the first $3 events after the place $1.
SELECT last_place - cardinality(subjects) + nth AS place, created_at, app, event.*
FROM batch, unnest(subjects, revisions, states, reasons)
     WITH ORDINALITY AS event (subject, revision, state, reason, nth)
WHERE last_place - cardinality(subjects) + nth > $1
ORDER BY last_place, nth LIMIT $3
