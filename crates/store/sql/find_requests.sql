SELECT request.content_hash, message.*
FROM unnest($1::uuid[]) AS wanted (request_hash),
LATERAL (SELECT * FROM requests WHERE request_hash = wanted.request_hash LIMIT 1) request,
LATERAL (SELECT * FROM message_details WHERE id = request.message_id LIMIT 1) message
