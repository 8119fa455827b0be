-- A row for each request, in order: its message if it has one, and how its number stands.
-- A request whose message has been erased has a content hash and no message.
SELECT request.content_hash, message.*,
       standing.blocks AS number_blocks, standing.consented_at AS number_consented_at
FROM unnest($1::uuid[], $2::uuid[], $3::text[]) WITH ORDINALITY
     AS wanted (request_hash, phone_hash, app, place)
CROSS JOIN LATERAL standing_of(wanted.phone_hash, wanted.app, $4) standing
LEFT JOIN LATERAL (SELECT * FROM requests WHERE request_hash = wanted.request_hash LIMIT 1) request ON true
LEFT JOIN LATERAL (
    SELECT * FROM (SELECT * FROM message_details WHERE id = request.message_id LIMIT 1) found
    WHERE request.message_id IS NOT NULL LIMIT 1
) message ON true
ORDER BY wanted.place
