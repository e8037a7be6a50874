_target_: maryada.training.fit_transformer.fit
name: transformer
kind: transformer
