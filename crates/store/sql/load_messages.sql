SELECT message.*
FROM unnest($1::uuid[]) AS wanted (id),
LATERAL (SELECT * FROM message_details WHERE id = wanted.id LIMIT 1) message
