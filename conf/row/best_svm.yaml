# @package _global_
defaults:
  - override /model: svm

source: null # it is fitted on the target alone
