# @package _global_
data:
  fit_on: train+val
model:
  features:
    tokenizer: indicnlp
    words: 2
    characters: 0
    min_df: 1
    sublinear: false
    contrast: 0
