# @package _global_
# maryada train experiment=best_hasoc_marathi
# The official test, with all the training data: five folds of XLM-R after paper A's Hindi stage, and five of the SVM.
defaults: [_paper_a, _self_]

data:
  folds: 5
shots:
  lr: 3e-4
  steps: 282 # three epochs
ensemble: weighted

hydra:
  sweeper:
    params:
      row: best_xlmr,best_svm
      data.fold: 0,1,2,3,4
