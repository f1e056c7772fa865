# A study for gpstudy. `gpstudy run FILE --dry-run` shows its cost, and `gpstudy schema` lists every key.
seed: 2027                               # keys every random stream
kernel: {scale: 1.0, lengthscale: 0.2}   # σ and λ of the Matérn model; an experiment may override them

experiments:
  paths:                        # any name; it becomes a group of the cube
    truth: sample_path          # Matérn paths, whose estimates tend to nu0
    design: dyadic              # or greedy, kronecker, halton, sobol, random
    nu0: [0.75, 1.5]            # smoothness of the truth
    d: [1]                      # dimensions
    max_n: 511                  # the most points; or by dimension, as {1: 511, 2: 225}
    replicates: 50              # raise it later, and only the new ones are computed
    estimators: [ml, cv]        # also ml_profiled and cv_profiled
    bounds: [0.2, 6.0]          # the search interval for ν

  cusps:
    truth: {name: self_similar, centre: 0.5}   # a function whose estimates tend to nu0 + d/2
    design: dyadic
    nu0: [0.75]
    d: [1]
    max_n: 65535
    estimators: [ml, cv]

  # mine:                       # your own cusp(x, nu0, rng) -> values, with x of shape (n, d)
  #   truth: {python: "my_truths.py:cusp", kind: self_similar}   # the path is relative to this file
  #   design: dyadic
  #   nu0: [0.75]
  #   d: [1]
  #   max_n: 4095
  #   estimators: [ml]

# archive:                      # for `gpstudy archive`
#   title: The title of the study
#   creators: [{name: Your name, affiliation: Your institution}]
#   licence: CC-BY-4.0          # an SPDX identifier
