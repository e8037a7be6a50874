# @package _global_
defaults:
  - _pretrained@encoder
  - _self_
  - override /head: mean # a sentence encoder's means are spread out already

encoder:
  name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
rates:
  lora: 5e-4 # so narrow an encoder takes a higher rate
shots:
  lr_factor: 0.4
