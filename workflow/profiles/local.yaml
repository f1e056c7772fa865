# One worker for each of --cores, on this machine.
cluster: local
# memory: 8GB        # the most that the run may use; by default all of the machine's
