_target_: maryada.datamodules.CorpusDataModule
language: null # hi, mr, ta or ml, for translating and paraphrasing
split: official # or paper
has_paper_split: false
split_seed: 0
val_share: null # null: a tenth, where the corpus has no validation split
test_share: 0.1 # of your own training file, when no test file is given
test_on: null # val: the validation rows stand in for the test split
select_on: unseen # or all: the validation rows that select epochs and settings
folds: null
fold: 0
fit_on: train # or train+val
extra: [] # other corpora or files to train on as well
drop_duplicates: false
max_code_mixing: null # drop training rows with a larger share of Latin-script words
thin: null # drop training rows of one class until it has this share
thin_class: null # null: the abusive one
normalise:
  handles: drop
  links: drop
  emoji: keep
batch_size: 16
max_length: 128
long_texts: windows # or cut
num_workers: 0
