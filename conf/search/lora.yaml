# @package _global_
# maryada train search=lora data=NAME
# A key given on the command line replaces its list here.
test: false

hydra:
  sweeper:
    params:
      optimizer.lr: 1e-4,3e-4
      adapter.r: 8,32
      head: standardised,mean
