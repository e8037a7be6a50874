defaults:
  - /model@student: svm
  - _self_

share: null # of the texts to label abusive; null, with shots only: those that the model flags
keep: 0.6 # the surest share of each class
student:
  features:
    contrast: 0
