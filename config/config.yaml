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
  boundary_cusps: &boundary  # at an end of the interval, on a side of the square, and at corners
    truth: {name: singular, centre: 0}
    nu0: 0.75
    d: [1, 2]
    max_n: 255
    estimators: [ml]
    amplitudes: [1]
  side_cusp: {<<: *boundary, truth: {name: singular, centre: [[0, 1/3]]}, d: 2}
  inner_corner_cusp: {<<: *boundary, domain: l_shape, truth: {name: singular, centre: 0.5}, d: 2}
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
    max_level: {1: 200, 2: 110}  # deeper levels are slow, since each value needs more terms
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
    estimators: [ml, cv]
    d: [1, 2]
    max_n: 4095
    max_level: &for_rates {1: 140, 2: 70}  # rates settle sooner than limits

  # Errors, standard scores and coverage.
  oversmoothing:
    measure: prediction
    truth: {name: self_similar, centre: 1/3}
    nu0: [0.5, 1]
    nu: [1.5]
    d: [1, 2]
    max_n: 4095
    max_level: *for_rates
  plug_in:
    measure: prediction
    truth: {name: self_similar, centre: 1/3}
    nu0: [0.5, 1]
    nu: ml
    d: [1, 2]
    max_n: 4095
    max_level: *for_rates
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

  # The white-noise model.
  white_noise: {measure: white_noise, nu0: [0.5, 1], amplitudes: [0.25, 4], max_n: 1.0e+100, replicates: 64}
  white_noise_gaps: {measure: white_noise, nu0: 1, gaps: true, max_n: 1.0e+100, replicates: 64}

  # Other Lipschitz domains than the cube.
  domain_cusps:
    domain: [ball, l_shape]
    truth: {name: self_similar, centre: 0.41}
    nu0: 0.75
    d: 2
    max_n: 255
    amplitudes: [1]
  domain_paths:
    domain: [ball, l_shape]
    truth: sample_path
    nu0: [0.75, 1.5]
    d: 2
    max_n: 793
    replicates: 100
  domain_variances: {measure: variance, domain: [ball, l_shape], nu: [0.5, 0.75], d: 2, max_n: 205857}

  # The general conditions of section 2.
  ratios_matern:
    measure: ratio
    truth: self_similar
    nu0: 1.5
    kernel: {scale: 2}
    d: 1
    max_n: 511
    parameter: nu
    reference: 1.25
    values: [0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 3.5]
  ratios_scale: &scale_family
    measure: ratio
    truth: bump
    nu: 1.5
    d: 1
    max_n: 511
    parameter: scale
    reference: 2
    values: [0.01, 0.1, 1, 4, 8, 16]
  ratios_brownian: {<<: *scale_family, family: brownian, reference: 64, values: [0.25, 4, 16, 128, 256, 1024]}
  ratios_hardy: {<<: *scale_family, family: hardy, truth: bell, max_n: 63, reference: 0.5}

  # Bayesian quadrature.
  integrals: &integrals
    measure: quadrature
    truth: self_similar
    nu0: [0.5, 1.25]
    nu: [0.75, 1.25]
    d: 1
    max_n: 4095
  integrals_2d: {<<: *integrals, domain: torus, nu0: 0.5, d: 2, max_n: 4096}
  integrals_paths: {<<: *integrals, domain: torus, truth: sample_path, nu0: 0.75, max_n: 512, replicates: 4096}

  # The laws of estimates on sample paths. It takes 10,000 paths to settle a standard deviation to 5%.
  normality:
    domain: torus
    truth: sample_path
    nu0: [0.5, 1.5]
    d: 1
    min_n: 1024
    max_n: 4096
    replicates: 10240
    estimators: [ml, ml_profiled]
    information: true
  microergodic_fixed: &microergodic
    measure: scale
    domain: torus
    truth: {name: sample_path, lengthscale: 0.25}
    nu0: 0.5
    nu: 0.5
    d: 1
    min_n: 2048
    max_n: 2048
    replicates: 10240
  microergodic_estimated: {<<: *microergodic, measure: lengthscale, estimators: ml_profiled, bounds: [0.05, 1]}

  # Kernel flow.
  kernel_flow:
    domain: torus
    truth: sample_path
    nu0: [2.5, 3.5]
    d: 1
    min_n: 1024
    max_n: 2097152
    replicates: 2
    estimators: [kernel_flow, ml]

  # Parameters estimated together, and noise. The torus has the quickest exact engine.
  joint_paths: &joint
    measure: joint
    domain: torus
    truth: sample_path
    nu0: 0.75
    d: 1
    min_n: 512
    max_n: 16384
    replicates: 32
  joint_cusp: {measure: joint, truth: {name: self_similar, centre: 0.5}, nu0: 0.5, d: 1, min_n: 127, max_n: 16383}
  noise_estimated:
    <<: *joint
    truth: {name: sample_path, noise: 0.3}
    nu0: 0.5
    free: [nu, scale, noise]
    estimators: ml
    min_n: 1024
    max_n: 32768
    replicates: 64
  noise_ignored:
    domain: torus
    truth: {name: sample_path, noise: 0.1}
    nu0: 1.5
    d: 1
    max_n: 1048576
    replicates: 2
    estimators: [ml, ml_profiled]
