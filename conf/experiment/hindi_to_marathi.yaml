# @package _global_
# maryada train experiment=hindi_to_marathi
# Paper A: LoRA transfer from Hindi to Marathi. Its Hindi scores are those of the six source runs.
# The paper ran full fine-tuning at LoRA's rate, where it collapsed. To repeat that, add rates.full=2e-4.
# For another target, add data=tamil_abusive data.split=official.
defaults:
  - _paper_a
  - _self_
  - override /encoder: indicbert_v2

data:
  split: paper
shots:
  lr_factor: 1.0
  epochs: 5

hydra:
  sweeper:
    params:
      encoder: indicbert_v2,muril
      adapter: frozen,lora,full
      k: 0,5,10,50
