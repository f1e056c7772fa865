# A small study that exercises the whole pipeline in about half a minute.
seed: 2027
kernel: {scale: 1.0, lengthscale: 0.2}
experiments:
  paths:
    truth: sample_path
    design: dyadic
    nu0: [0.75, 1.5]
    d: [1, 2]
    max_n: {1: 255, 2: 225}
    replicates: 20
    estimators: [ml, cv]
  cusps:
    truth: {name: self_similar, centre: 0.5}
    design: dyadic
    nu0: [0.75]
    d: [1]
    max_n: 4095
    amplitudes: [1, 16]
    estimators: [ml, cv]
