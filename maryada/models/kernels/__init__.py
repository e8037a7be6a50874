"""Optional speed-ups whose results equal those of stock transformers and peft. `selection` applies them."""
