"""What a run keeps: shards, the values of users' truths, the cube and archives."""
