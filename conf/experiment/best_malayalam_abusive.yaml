# @package _global_
# maryada train experiment=best_malayalam_abusive
# Malayalam 2025: XLM-R, MiniLM and the SVM.
defaults:
  - override /data: malayalam_abusive
  - override /head: mean # at this size, standardising validates no better

ensemble: weighted

hydra:
  sweeper:
    params:
      row: best_xlmr,best_minilm,best_svm
