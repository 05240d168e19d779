-- Each request asks whether the person has ever sent a file.
CREATE INDEX turns_with_files ON turns (memory_id, id) WHERE files != '[]';
