-- Every field stays text, so nothing is lost or rounded on the way in.
CREATE OR REFRESH STREAMING TABLE raw_transactions COMMENT 'The exports as they landed' AS
SELECT *, _metadata.file_name AS _source_file, _metadata.file_modification_time AS _file_time,
  current_timestamp() AS _ingested_at
FROM STREAM read_files('${landing}', format => 'csv', header => true, inferColumnTypes => false);
