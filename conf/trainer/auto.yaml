accelerator: auto
devices: 1
precision: auto # or 32, 16-mixed, bf16-mixed
max_epochs: 4
max_steps: null
accumulate_grad_batches: 1
gradient_clip_val: 1.0
activation_checkpointing: false
fast_kernels: true
