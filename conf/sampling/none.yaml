_target_: maryada.corpus.samplers.IdentitySampler
