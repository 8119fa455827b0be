SELECT message.*
FROM unnest($1::uuid[]) AS wanted (phone_hash),
LATERAL (
    SELECT * FROM message_details WHERE phone_hash = wanted.phone_hash ORDER BY id DESC LIMIT 100
) message
