defaults: [_shared, _self_]

name: tamil_abusive
language: ta
_target_: maryada.datamodules.TamilAbusiveDataModule
has_paper_split: true
label_column: null # a name or a number from 1; null: the usual one
reader:
  _target_: maryada.corpus.readers.tamil_abusive
  data_dir: ${data_dir}
  split: ${data.split}
  split_seed: ${data.split_seed}
  label_column: ${data.label_column}
