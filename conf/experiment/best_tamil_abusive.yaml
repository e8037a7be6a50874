# @package _global_
# maryada train experiment=best_tamil_abusive
# Tamil 2026: XLM-R, MiniLM and the SVM.
defaults:
  - override /data: tamil_abusive
  - override /head: mean # at this size, standardising validates no better

ensemble: weighted

hydra:
  sweeper:
    params:
      row: best_xlmr,best_minilm,best_svm
