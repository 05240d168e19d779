-- What the clock showed when the job's time was set. If that is in the future, the clock has been set back since.
ALTER TABLE jobs ADD COLUMN set_at DOUBLE PRECISION NOT NULL DEFAULT 0;
CREATE INDEX jobs_by_set_at ON jobs (set_at);
