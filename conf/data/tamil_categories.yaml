defaults: [_shared, _self_]

name: tamil_categories
language: ta
_target_: maryada.datamodules.TamilCategoriesDataModule
has_paper_split: true # the same as the official one
label_column: null # a name or a number from 1; null: the usual one
reader:
  _target_: maryada.corpus.readers.tamil_categories
  data_dir: ${data_dir}
  label_column: ${data.label_column}
