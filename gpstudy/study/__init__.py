"""The pipeline: config → plan → shards → cube → verdicts."""
