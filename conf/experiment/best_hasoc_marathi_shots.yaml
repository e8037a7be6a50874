# @package _global_
# maryada train experiment=best_hasoc_marathi_shots
# Paper A's protocol on five splits. Unlike the paper, it also reads the target's unlabelled training texts.
defaults:
  - _paper_a
  - _self_
  - override /self_training: svm

data:
  split: paper
self_training:
  share: 0.4 # that of the Hindi training rows

hydra:
  sweeper:
    params:
      k: 0,10
      data.split_seed: 0,1,2,3,4
