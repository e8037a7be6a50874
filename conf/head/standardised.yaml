_target_: maryada.models.heads.Standardised
dropout: 0.1
