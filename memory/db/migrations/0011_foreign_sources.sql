-- The sources of foreign text that an answer may repeat, such as the web or an MCP server.
ALTER TABLE turns ADD COLUMN foreign_sources TEXT;
