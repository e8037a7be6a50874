defaults: [_shared, _self_]

name: malayalam_abusive
language: ml
_target_: maryada.datamodules.MalayalamAbusiveDataModule
label_column: null # a name or a number from 1; null: the usual one
reader:
  _target_: maryada.corpus.readers.malayalam_abusive
  data_dir: ${data_dir}
  label_column: ${data.label_column}
