defaults: [_shared, _self_]

name: malayalam_youtube
language: ml
_target_: maryada.datamodules.MalayalamYoutubeDataModule
labels: binary # or five
label_column: null # a name or a number from 1; null: the usual one
reader:
  _target_: maryada.corpus.readers.malayalam_youtube
  data_dir: ${data_dir}
  labels: ${data.labels}
  label_column: ${data.label_column}
