-- A keyed digest of each message's latest content, by which an edit that changes nothing is known.
ALTER TABLE seen ADD COLUMN fingerprint TEXT;
