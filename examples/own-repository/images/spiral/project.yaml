# Written by `buildtool init` from requirements.txt. It is yours to edit.
source: {path: ../../repository}

# The target decides torch and CUDA.
requirements:
  - numpy>=1.24
  - tqdm

# The probe imports these.
imports: [torch, spiral]

smoke: {command: [python, train.py, --steps, "{steps}"]}

tasks:
  train: {launcher: python, command: [train.py]}
