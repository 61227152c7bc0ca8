description: LoRA fine-tuning on ARC tasks
forbid_publish: its source has no licence
source: {git: https://github.com/ironbar/arc24, commit: 08f424c8eb50b680abbc3b74a1b850004e95746d}
requirements:
  # The script passes `dispatch_batches`, which newer releases of transformers refuse.
  - transformers==4.45.2
  - trl==0.11.2
  - peft==0.13.2
  - accelerate==1.0.1
  - datasets>=3
  - bitsandbytes
  - GPUtil
  - jinja2
  - matplotlib
  - numpy
  - psutil
  - rich
  - scikit-image
  - scipy
  # GPUtil imports distutils, which only setuptools supplies from Python 3.12 on.
  - setuptools
  - tensorboard
  - termcolor
  - wandb
imports: [accelerate, peft, trl.trainer.sft_trainer]
smoke: {script: smoke.py, resume: continues, steps: 40}

parts:
  flash-attn:
    description: FlashAttention 2, which the script uses whenever it is installed
    default: true
    kernels: [flash-attn]
    targets: [cuda12.1, cuda12.6, cuda12.8]

tasks:
  finetune:
    description: Fine-tune Qwen2.5-0.5B-Instruct with LoRA. Run it again to resume
    launcher: accelerate
    command:
      - /opt/project/scripts/finetune.py
      - --model_path=Qwen/Qwen2.5-0.5B-Instruct
      - --output_dir=/workspace/out/arc24
    checkpoint: {glob: /workspace/out/arc24/checkpoint-*, complete_when: trainer_state.json}
