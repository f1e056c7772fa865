seed: 1
experiments:
  own_truth_and_estimator:
    truth: {python: "mine.py:cusp", kind: self_similar, any_precision: true}
    estimators: [ml, {python: "mine.py:posterior_mode", terms: ml, obeys: ml}]
    nu0: [0.5]
    d: [1]
    max_n: 1023
    bounds: [0.3, 1.8]
  own_kernel:
    truth: self_similar
    family: {python: "mine.py:plain_matern", sobolev: true}
    estimators: [ml]
    nu0: [0.5]
    d: [1]
    max_n: 255
    bounds: [0.3, 1.8]
  own_design:
    truth: sample_path
    design: {python: "mine.py:silver", quasi_uniform: true}
    nu0: [1.5]
    d: [1]
    max_n: 256
    replicates: 50
    estimators: [ml]
