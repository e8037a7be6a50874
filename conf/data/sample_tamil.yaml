defaults: [_shared, _self_]

name: sample_tamil
language: ta
_target_: maryada.datamodules.SampleDataModule
label_column: null # a name or a number from 1; null: the usual one
reader:
  _target_: maryada.corpus.readers.sample
  language: tamil
  label_column: ${data.label_column}
