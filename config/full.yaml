# The default study at the size of a cluster. `gpstudy run config/full.yaml --dry-run` shows its cost.
seed: 2027
kernel: {scale: 1.0, lengthscale: 0.2}
experiments:
  # Where estimates of ν end up (Theorems 3.12 and 3.13, Corollary 3.15)
  cusps:
    truth: {name: self_similar, centre: 0.5}
    nu0: [0.4, 0.5, 0.75, 1.0, 1.5, 2.0]
    d: [1, 2, 3]
    max_n: {1: 16777215, 2: 16769025, 3: 16581375}
    estimators: [ml, cv, ml_profiled, cv_profiled]
  random_cusps:
    truth: {name: self_similar, centre: random}
    nu0: [0.5, 0.75, 1.5]
    d: [1, 2, 3]
    max_n: {1: 1048575, 2: 1046529, 3: 2048383}
    replicates: 512
    amplitudes: [0.25, 1, 4, 16, 64, 256, 1024]
  uncut:
    truth: {name: singular, centre: 1/3}
    nu0: [0.5, 0.75, 1.5]
    d: [1, 2, 3]
    max_n: {1: 1048575, 2: 1046529, 3: 2048383}
  weierstrass: &irregular
    truth: weierstrass
    nu0: [0.25, 0.5, 1.0]
    d: [1, 2]
    max_n: {1: 16777215, 2: 16769025}
    amplitudes: [1]
  lacunary: {<<: *irregular, truth: lacunary}
  paths:
    truth: sample_path
    nu0: [0.4, 0.75, 1.5, 2.5]
    d: [1, 2, 3]
    max_n: {1: 1048575, 2: 1046529, 3: 250047}
    replicates: 1000
    estimators: [ml, cv, ml_profiled, cv_profiled]

  # Other designs
  random_points_cusps: &scattered_cusps
    truth: {name: self_similar, centre: random}
    design: random
    nu0: [0.75]
    d: [1, 2]
    max_n: 1048576
    replicates: 512
    estimators: [ml]
    bounds: [0.4, 3.5]
    engine: sparse
    amplitudes: [2, 8, 32, 128]
  halton_cusps: {<<: *scattered_cusps, design: halton, d: [2]}
  sobol_cusps: {<<: *scattered_cusps, design: sobol, d: [2]}
  greedy_cusps: {<<: *scattered_cusps, design: greedy}
  kronecker_cusps: {<<: *scattered_cusps, design: kronecker}
  random_points_paths: &scattered_paths
    truth: sample_path
    design: random
    nu0: [0.75, 1.5]
    d: [2, 3]
    max_n: 65536
    replicates: 1000
  halton_paths: {<<: *scattered_paths, design: halton}
  sobol_paths: {<<: *scattered_paths, design: sobol}
