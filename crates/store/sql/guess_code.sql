-- Spends one guess on a slot's live code. The row's lock puts guesses in a line, and the right one
-- frees the slot, so of two at once only the first finds a code.
UPDATE verifications
SET guesses = least(guesses, $3) + 1,
    used = guesses < $3 AND code_hash = $2,
    slot_hash = CASE WHEN guesses < $3 AND code_hash = $2 THEN NULL ELSE slot_hash END,
    expires_at = CASE WHEN guesses < $3 AND code_hash = $2 THEN now() ELSE expires_at END
WHERE slot_hash = $1 AND message_id IS NOT NULL AND expires_at > now()
RETURNING used, guesses, expires_at
