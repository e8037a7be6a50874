# @package _global_
# maryada train experiment=best_tamil_categories
# Tamil 2022: the SVM, fitted on the dev rows too. An ensemble with MiniLM was no better on them.
defaults:
  - override /data: tamil_categories
  - override /model: svm

data:
  fit_on: train+val
