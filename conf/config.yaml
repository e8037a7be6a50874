defaults:
  - _self_
  - data: custom
  - model: transformer
  - head: standardised # before the encoder, which may choose another
  - encoder: xlmr
  - adapter: lora
  - loss: cross_entropy
  - sampling: none
  - augment: none
  - self_training: null
  - trainer: auto
  - logger: local
  - experiment: null
  - row: null
  - search: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

data_dir: data
output_dir: outputs
seed: 0

source: null # a corpus to train on first
source_split: null # null: data.split, if the source has such a split
source_run: null # or a finished run to start from
k: all # examples per class from `data`
shot_seed: 0
shots: # the second stage; changing these never retrains the source
  lr: null
  steps: null
  lr_factor: 1.0 # on optimizer.lr, for k shots after a source, where `lr` is null
  epochs: 5 # likewise, where `steps` is null
self_training: null

rates: # by adapter, so that a preset for one does not force its rate on another
  lora: 2e-4 # at 5e-4, XLM-R can collapse to one class
  qlora: ${.lora}
  full: 2e-5
  frozen: 1e-3
optimizer:
  _target_: torch.optim.AdamW
  lr: ${oc.select:rates.${oc.select:adapter.name,lora},${rates.lora}}
  weight_decay: 0.01
schedule:
  shape: linear # after the warm-up: linear, cosine or constant
  warmup: 0.1 # share of the steps
early_stopping:
  _target_: maryada.callbacks.BestWeights
  patience: 3
  restore_best: true

decision: # changing these never retrains the model
  calibrate: false # fit a temperature on the validation rows
  aim: null # choose a threshold on them: macro_f1, or recall or precision with `at`
  at: null
  temperature: 1.0
  threshold: null

ensemble: null # weighted or equal: join the runs of a sweep into one more
test: true # false: score validation only
save_model: true
reuse: false # true: keep a run even though the code that decides its result has changed
trust_code: false # true: let source_run use parts that are not Maryada's own

module:
  _target_: maryada.lightning_modules.ClassifierModule
checkpoint:
  _target_: maryada.callbacks.Checkpoints
  every_n_steps: null
  every_seconds: 60
curves:
  _target_: maryada.callbacks.Curves
  every_n_steps: 10
progress:
  _target_: maryada.callbacks.Progress
callbacks: {} # your own, by name
stages: {} # your own, by name

hydra:
  output_subdir: null
  run:
    dir: ${output_dir}
  sweep:
    dir: ${output_dir}/hydra/${now:%Y%m%d-%H%M%S-%f}
  help:
    template: |
      maryada train [-m] KEY=VALUE ...      fit, score and save one run, or a sweep with -m
      maryada audit [--json] KEY=VALUE ...  check a corpus and a tokenizer before training
      maryada augment [-o OUT] KEY=VALUE    write the augmented rows as a table

      Examples:
        maryada train data=sample_tamil model=svm
        maryada train data.train=comments.csv encoder=minilm
        maryada train -m source=hasoc_hindi data=hasoc_marathi k=0,5,10,50 shot_seed=0,1,2

      Groups (GROUP=CHOICE):
      $APP_CONFIG_GROUPS
      --cfg job shows every key and its value. --config-dir DIR adds your own groups. --hydra-help lists Hydra's flags.
