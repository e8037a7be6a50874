defaults: [_shared, _self_]

name: hasoc_hindi
language: hi
_target_: maryada.datamodules.HasocHindiDataModule
has_paper_split: true
label_column: null # such as task_2; null: the binary task
reader:
  _target_: maryada.corpus.readers.hasoc_hindi
  data_dir: ${data_dir}
  split: ${data.split}
  label_column: ${data.label_column}
