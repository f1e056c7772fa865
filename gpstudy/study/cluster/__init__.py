"""Running tasks: the cluster of a run, the jobs that submit to it, and its workers."""
