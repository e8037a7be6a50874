_target_: maryada.tracking.wandb_tracker.WandbTracker
project: maryada
entity: null
tags: []
mode: auto # online with a login and a network, otherwise offline
upload_texts: false
