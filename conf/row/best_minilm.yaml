# @package _global_
defaults:
  - override /encoder: minilm
