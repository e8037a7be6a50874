_target_: maryada.training.fit_classical.fit
kind: classical
features:
  tokenizer: indicnlp # or an encoder's hub name or directory
  words: 2 # the longest n-gram; 0 for none
  characters: 5
  min_df: 1
  sublinear: true
  contrast: 0 # with two classes, how far to favour the terms that tell them apart
