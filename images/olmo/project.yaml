description: OLMo, the Allen Institute's open language model trainer
requirements:
  - ai2-olmo==0.6.0
  # olmo.train imports these, but the release's base requirements leave them out.
  - datasets>=3
  - scikit-learn
  - torchmetrics
  - wandb
  # Importing olmo fails with a newer pyarrow.
  - pyarrow<26
imports: [olmo, olmo.train]
smoke: {script: smoke.py, resume: exact}
