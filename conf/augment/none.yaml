methods: {} # applied one after the other, as in augment=[back_translation,edits]
rows: minority # or all
balance: 1.0 # minority: raise each smaller class to this share of the largest
copies: 1 # all: new rows for each row
guidance: none # or edit, protect
top_k: 3
steps: 8 # of integrated gradients, to begin with
max_steps: 32 # more are added where the path is steep
baseline: pad
filters:
  min_similarity: 0.95 # nearer its source than this share of unrelated pairs; null: off
  encoder: null # measures that; null: character n-grams
  min_belief: null # the least probability that the guide must give the label
