_target_: maryada.corpus.samplers.Resampler
drop: 0.4 # of the largest class
add: 250 # copies, to each of the
smallest: 4
