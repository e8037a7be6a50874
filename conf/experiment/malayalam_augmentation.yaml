# @package _global_
# maryada train experiment=malayalam_augmentation
# Paper C, Tables I to IV: gradient-guided augmentation. Its 16 jobs are 14 runs, as no augmenter needs no guidance.
# The paper's corpus is not public, so this thins the nearest one to its balance. For a corpus of your own, add
#   data=custom data.train=FILE data.positive=0 data.language=ml data.test_share=0.15 data.thin=null
# The paper gives no rate, epochs or top-k. For the controls, add augment=duplicate, or decision.aim=macro_f1.
defaults:
  - override /data: malayalam_abusive
  - override /encoder: muril
  - override /adapter: full
  - override /head: cls

data:
  thin: 0.25
  long_texts: cut
  normalise:
    emoji: drop
rates:
  full: 5e-5 # at 2e-5, MiniLM has barely left the majority class after four epochs
trainer:
  max_epochs: 4

hydra:
  sweeper:
    params:
      encoder: muril,mbert
      augment: none,edits,back_translation,paraphrase
      augment.guidance: none,edit
