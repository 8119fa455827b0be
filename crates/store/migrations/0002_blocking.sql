-- For listing one list. Being partial, it can never be chosen for the look-up of a number.
CREATE INDEX ON blocks (list, phone_hash) WHERE number IS NOT NULL;
