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

  # Infinitely smooth functions. At λ = √2, a bell lies in the Gaussian kernel's RKHS if its width exceeds 1.
  runge: &smooth
    truth: runge
    kernel: {lengthscale: 1.4142135623730951}
    d: 1
    max_n: 1023
    bounds: [0.2, .inf]
    amplitudes: [0.03, 1]
  bell_inside: {<<: *smooth, truth: bell, max_n: 63}
  bell_just_inside: {<<: *smooth, truth: {name: bell, width: 1.1}, max_n: 63}
  bell_just_outside: {<<: *smooth, truth: {name: bell, width: 0.8}, max_n: 255}
  bell_outside: {<<: *smooth, truth: {name: bell, width: 0.5}, max_n: 511}

  # Designs alone.
  variances: {measure: variance, nu: [0.5, 0.75, 1.25, 2, 3], d: [1, 2, 3], max_n: {1: 1048575, 2: 4190209, 3: 2048383}}
  traces: {measure: trace, nu0: [1.25, 2], nu: [0.5, 0.75, 1, 1.5], d: 1, max_n: 8191}
  traces_2d: {measure: trace, nu0: [2, 2.5], nu: [0.5, 1.75], d: 2, max_n: 3969}
  chebyshev: {measure: chebyshev, lengthscales: [0.25, 0.5, 1, 2, 4], max_n: 64}

  # The scale and the data fit.
  scales:
    measure: scale
    truth: {name: self_similar, centre: 0.5}
    nu0: [0.5, 1, 1.5, 2, 2.5]
    nu: [1, 1.5, 2.5]
    estimators: [ml, cv]
    d: [1, 2, 3]
    max_n: {1: 1048575, 2: 4190209, 3: 2048383}
    engine: sparse

  # Errors, standard scores and coverage.
  oversmoothing:
    measure: prediction
    truth: {name: self_similar, centre: 1/3}
    nu0: [0.5, 0.75, 1]
    nu: [1.5, 2]
    d: [1, 2]
    max_n: {1: 1048575, 2: 4190209}
    engine: sparse
  plug_in:
    measure: prediction
    truth: {name: self_similar, centre: 1/3}
    nu0: [0.5, 0.75, 1]
    nu: ml
    d: [1, 2]
    max_n: {1: 1048575, 2: 1046529}
  translates:
    measure: prediction
    truth: translates
    nu0: [0.75, 1.25]
    nu: [0.75, 1.25]
    d: [1, 2]
    max_n: {1: 1023, 2: 3969}
    replicates: 2000
  coverage:
    measure: prediction
    truth: sample_path
    nu0: [0.75, 1.5, 2.5]
    nu: [0.75, 1.5, 2.5]
    d: [1, 2, 3]
    max_n: {1: 1023, 2: 961, 3: 343}
    replicates: 10000
  undersmoothing: &undersmoothing
    measure: prediction
    truth: bump
    nu: [0.5, 0.75, 1, 1.5, 2.5]
    d: 1
    max_n: 4095
    engine: exact
  undersmoothing_edge: {<<: *undersmoothing, truth: runge}
  undersmoothing_2d: {<<: *undersmoothing, truth: runge, nu: [0.75, 1.5], d: 2, max_n: 3969}

  # Lengthscales.
  constant: {measure: posterior, truth: constant, nu: 1.5, d: [1, 2], max_n: {1: 7, 2: 49}}
  nearly_constant: {measure: posterior, truth: {name: constant, tilt: 0.01}, nu: 1.5, d: [1, 2], max_n: {1: 7, 2: 49}}
  gaussian_lengthscale:
    measure: lengthscale
    family: gaussian
    truth: {name: smooth_translates, family: gaussian}
    d: 1
    max_n: 127
    replicates: 500
  cauchy_lengthscale:
    measure: lengthscale
    family: cauchy
    truth: {name: smooth_translates, family: cauchy}
    d: 1
    max_n: 255
    replicates: 500

  # The sequence model.
  sequences: {measure: sequence, nu0: [0.75, 2], amplitudes: [0.1, 1, 3], max_n: 16777216}
  random_sequences: {measure: sequence, nu0: [0.75, 2], random: true, replicates: 1000, max_n: 1048576}

  # Parameters estimated together, and noise.
  joint_paths:
    measure: joint
    truth: sample_path
    nu0: 0.75
    d: [1, 2]
    min_n: 511
    max_n: 16383
    replicates: 32
  noise_estimated:
    measure: joint
    domain: torus
    truth: {name: sample_path, noise: 0.3}
    nu0: 0.5
    d: 1
    free: [nu, scale, noise]
    estimators: ml
    min_n: 4096
    max_n: 262144
    replicates: 400

  # Other domains, and singularities on the boundary.
  domain_cusps:
    domain: [ball, l_shape]
    truth: {name: self_similar, centre: random}
    nu0: [0.5, 1.5]
    d: [2, 3]
    max_n: 3375
    replicates: 2
    amplitudes: [1]
  boundary_cusps:
    truth: {name: singular, centre: 0}
    nu0: [0.5, 1.5]
    d: [1, 2, 3]
    max_n: 3375
    amplitudes: [1]
