_target_: maryada.tracking.local.LocalTracker
