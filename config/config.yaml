# The default study: every claim of the paper and the slides. docs/config.md describes the keys.
seed: 2027
kernel: {scale: 1.0, lengthscale: 0.2}
experiments:
  # Where estimates of ν end up (Theorems 3.12 and 3.13, Corollary 3.15)
  cusps:
    truth: {name: self_similar, centre: 0.5}
    design: dyadic
    nu0: [0.5, 0.75, 1.5]
    d: [1, 2, 3]
    max_n: {1: 1048575, 2: 1046529, 3: 2048383}
    estimators: [ml, cv]
    amplitudes: [0.25, 1, 4, 16, 64, 256, 1024]
  random_cusps:
    truth: {name: self_similar, centre: random}
    nu0: [0.75]
    d: [1]
    max_n: 65535
    replicates: 128
    amplitudes: [0.25, 1, 4, 16, 64]
  uncut:
    truth: {name: singular, centre: 1/3}
    nu0: [0.75, 1.5]
    d: [1, 2]
    max_n: 65535
    amplitudes: [0.25, 1, 4, 16, 64, 256, 1024]
  weierstrass:
    truth: weierstrass
    nu0: [0.5]
    d: [1, 2]
    max_n: {1: 262143, 2: 65025}
    amplitudes: [1]
  lacunary:
    truth: lacunary
    nu0: [0.25]
    d: [1]
    max_n: 1048575
    amplitudes: [1]
  paths:
    truth: sample_path
    design: dyadic
    nu0: [0.75, 1.5, 2.5]
    d: [1, 2, 3]
    max_n: {1: 4095, 2: 3969, 3: 3375}
    replicates: 200
    estimators: [ml, cv]

  # Designs that are not quasi-uniform
  random_points_cusps: &scattered_cusps
    truth: {name: self_similar, centre: random}
    design: random
    nu0: [0.75]
    d: [1, 2]
    max_n: 32768
    replicates: 64
    estimators: [ml]
    bounds: [0.4, 3.5]
    engine: sparse
    amplitudes: [2, 8, 32, 128]
  halton_cusps: {<<: *scattered_cusps, design: halton, d: [2]}
  sobol_cusps: {<<: *scattered_cusps, design: sobol, d: [2]}
  random_points_paths: &scattered_paths
    truth: sample_path
    design: random
    nu0: [0.75, 1.5]
    d: [2]
    max_n: 1024
    replicates: 200
    estimators: [ml]
  halton_paths: {<<: *scattered_paths, design: halton}
  sobol_paths: {<<: *scattered_paths, design: sobol}
