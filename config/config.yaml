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
    max_n: {1: 1048575, 2: 261121, 3: 3375}  # deep levels go on from there to n = 1e100
    estimators: [ml, cv]
    amplitudes: [1, 16, 256]
  random_cusps:
    truth: {name: self_similar, centre: random}
    nu0: [0.75]
    d: [1, 2]
    max_n: 4095
    replicates: 4
    estimators: [ml, cv, ml_profiled]
    amplitudes: [1]
  profiled_on_lattice: &profiled  # with σ estimated too
    truth: {name: self_similar, centre: 0.5}
    nu0: [0.5, 0.75]
    d: [1, 2]
    max_n: 255
    max_level: {2: 60}
    estimators: [ml_profiled, cv_profiled]
    amplitudes: [1]
  profiled_at_a_third: {<<: *profiled, truth: {name: self_similar, centre: 1/3}}
  uncut:
    truth: {name: singular, centre: 1/3}
    nu0: [0.75, 1.5]
    d: [1, 2]
    max_n: 4095
    amplitudes: [1]
  kink:
    truth: {python: "truths.py:kink", kind: singular, any_precision: true}
    nu0: [0.25]
    d: [2]
    max_n: 961
    estimators: [ml]
    amplitudes: [1]
  weierstrass:
    truth: weierstrass
    nu0: [0.75]
    d: [1, 2]
    max_n: 4095
    amplitudes: [1]
  lacunary:
    truth: lacunary
    nu0: [0.25]
    d: [1]
    max_n: 4095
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
  random_points_cusps:
    truth: {name: self_similar, centre: random}
    design: random
    nu0: [0.75]
    d: [1]
    max_n: 65536
    replicates: 8
    estimators: [ml]
    bounds: [0.4, 3.5]
    engine: sparse
    amplitudes: [4]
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

  # Infinitely smooth functions. At λ = √2, a bell lies in the Gaussian kernel's RKHS if its width exceeds 1.
  runge: &smooth
    truth: runge
    kernel: {lengthscale: 1.4142135623730951}
    d: 1
    max_n: 255
    bounds: [0.2, .inf]
    amplitudes: [1]
  bell_inside: {<<: *smooth, truth: bell, max_n: 63}
  bell_outside: {<<: *smooth, truth: {name: bell, width: 0.5}, max_n: 127}

  # Designs alone.
  variances: {measure: variance, nu: [0.5, 1.25, 2], d: [1, 2], max_n: {1: 65535, 2: 1046529}}
  traces: {measure: trace, nu0: [1.25], nu: [0.5, 0.75, 1], d: 1, max_n: 4095}
  traces_2d: {measure: trace, nu0: [2], nu: [0.5, 1.5], d: 2, max_n: 3969}
  chebyshev: {measure: chebyshev, lengthscales: [0.5, 1, 2], max_n: 64}

  # The scale and the data fit.
  scales:
    measure: scale
    truth: {name: self_similar, centre: 0.5}
    nu0: [0.5, 1, 1.5, 2, 2.5]
    nu: [1.5]
    d: [1, 2]
    max_n: 4095

  # Errors, standard scores and coverage.
  oversmoothing:
    measure: prediction
    truth: {name: self_similar, centre: 1/3}
    nu0: [0.5, 1]
    nu: [1.5]
    d: [1, 2]
    max_n: 4095
  plug_in:
    measure: prediction
    truth: {name: self_similar, centre: 1/3}
    nu0: [0.5, 1]
    nu: ml
    d: [1, 2]
    max_n: 4095
  translates:
    measure: prediction
    truth: translates
    nu0: [1.25]
    nu: [1.25]
    d: [1, 2]
    max_n: {1: 1023, 2: 3969}
    max_level: 0
    replicates: 100
  coverage:
    measure: prediction
    truth: sample_path
    nu0: [0.75, 1.5]
    nu: [0.75, 1.5]
    d: [1, 2]
    max_n: {1: 511, 2: 961}
    replicates: 200
  undersmoothing: &undersmoothing
    measure: prediction
    truth: bump
    nu: [0.75, 1.5]
    d: 1
    max_n: 1023
  undersmoothing_edge: {<<: *undersmoothing, truth: runge}

  # Lengthscales.
  constant: {measure: posterior, truth: constant, nu: 1.5, d: 1, max_n: 7}
  nearly_constant: {measure: posterior, truth: {name: constant, tilt: 0.01}, nu: 1.5, d: 1, max_n: 7}
  gaussian_lengthscale:
    measure: lengthscale
    family: gaussian
    truth: {name: smooth_translates, family: gaussian}
    d: 1
    max_n: 127
    replicates: 10
  cauchy_lengthscale:
    measure: lengthscale
    family: cauchy
    truth: {name: smooth_translates, family: cauchy}
    d: 1
    max_n: 127
    replicates: 10

  # The sequence model.
  sequences: {measure: sequence, nu0: [0.75, 2], amplitudes: [1, 3], max_n: 1048576}
  random_sequences: {measure: sequence, nu0: [0.75, 2], random: true, replicates: 20, max_n: 65536}
