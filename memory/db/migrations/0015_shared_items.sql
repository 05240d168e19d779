-- The items that a private message added to a linked group's lists or plans.
ALTER TABLE turns ADD COLUMN shared TEXT;
