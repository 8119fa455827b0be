-- Takes no locks. Workers that read the same rows are told apart by their guarded writes.
SELECT message.*
FROM (SELECT id FROM pending WHERE lane = $1 AND due_at <= $2 ORDER BY due_at LIMIT $3) due,
LATERAL (SELECT * FROM message_details WHERE id = due.id LIMIT 1) message
