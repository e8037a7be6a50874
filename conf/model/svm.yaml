defaults: [_tfidf, _self_]

name: svm
features:
  contrast: 0.5
estimator:
  _target_: sklearn.svm.LinearSVC
  C: 0.1
  class_weight: balanced
  max_iter: 2000
