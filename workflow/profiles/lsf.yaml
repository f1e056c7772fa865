# Workers in LSF jobs. Copy this file and edit it.
cluster: lsf
jobs: 8              # kept queued or running until the study is done
cores: 1             # for each job; one worker to a core
memory: 8GB          # for each job
walltime: "01:00:00"
# interface: ib0     # the network on which the nodes reach this machine
# prologue: [module load python]
# options: {queue: normal}   # further arguments of dask-jobqueue's cluster class
