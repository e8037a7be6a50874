_target_: maryada.corpus.samplers.WeightedSampler
