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

parts:
  jupyter:
    description: JupyterLab
    default: true
    requirements: [jupyterlab]
    imports: [jupyterlab]
    tasks:
      jupyter:
        description: Serve JupyterLab on port 8888, behind the token that it prints
        launcher: none
        command:
          - jupyter
          - lab
          - --config=/opt/project/scripts/jupyter.json
          - --ServerApp.root_dir=/workspace
  upstream:
    description: OLMo's repository at v0.6.0, for its training script and official configs
    source: {git: https://github.com/allenai/OLMo, commit: 1fab8a3227d6f5f5189b81a5a997dfe7af415ef4}
    # The installed wheel has the same code, and the checkout must not shadow it.
    python_path: []
    tasks:
      upstream-train:
        description: Train OLMo-1B with upstream's script and config, on the local token file
        launcher: torchrun
        command:
          - /opt/project/scripts/upstream.py
          - configs/official-0724/OLMo-1B.yaml
          - --data.paths=[/workspace/data/tokens.npy]
          - --save_folder=/workspace/out/olmo-upstream
          # The one that made the token file. The config names one with two ids swapped.
          - --tokenizer.identifier=tokenizers/allenai_gpt-neox-olmo-dolma-v1_5.json
          - --evaluators=[]
          - --wandb=null
          # Unsharded checkpoints only: upstream.py allows just the types that those hold.
          - --save_num_checkpoints_to_keep=0
          - --save_interval=null
          - --save_interval_unsharded=1000
          - --save_num_unsharded_checkpoints_to_keep=2
        checkpoint: {glob: /workspace/out/olmo-upstream/step*-unsharded, complete_when: config.yaml}
        resume_args: [--try_load_latest_save=true, --save_overwrite=true]

tasks:
  download:
    description: Download a token file from the address given
    command: [/opt/project/scripts/download.py, --out, /workspace/data/tokens.npy]
  tokenize:
    description: Make a token file from the text or JSON Lines files given
    command: [/opt/project/scripts/make_tokens.py, --out, /workspace/data/tokens.npy]
  train:
    description: Pretrain a 1B model with FSDP on the token file
    launcher: torchrun
    command:
      - /opt/project/scripts/train.py
      - --fsdp
      - --size=1b
      - --sequence-length=2048
      - --steps=10000
      - --data=/workspace/data/tokens.npy
      - --out=/workspace/out/olmo
    checkpoint: {glob: /workspace/out/olmo/step*-unsharded, complete_when: config.yaml}
    resume_args: [--resume]
  generate:
    description: Continue the prompt given, with the newest checkpoint
    command: [/opt/project/scripts/generate.py, --checkpoint, /workspace/out/olmo]
