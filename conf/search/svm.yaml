# @package _global_
# maryada train search=svm data=NAME
test: false

hydra:
  sweeper:
    params:
      model: svm
      model.estimator.C: 0.03,0.1,0.3
      model.features.characters: 3,5
