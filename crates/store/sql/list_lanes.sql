-- Hops through the index from one lane to the next, so it costs the same whatever the backlog.
WITH RECURSIVE head AS (
    (SELECT lane, due_at FROM pending ORDER BY lane, due_at LIMIT 1)
    UNION ALL
    SELECT next.* FROM head,
    LATERAL (SELECT lane, due_at FROM pending WHERE lane > head.lane ORDER BY lane, due_at LIMIT 1) next
)
SELECT lane, due_at FROM head
