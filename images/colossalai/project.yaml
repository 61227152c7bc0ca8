description: ColossalAI, with a LLaMA benchmark for Gemini, ZeRO, and tensor and pipeline parallelism
requirements:
  - colossalai==0.5.0
  # torch.utils.cpp_extension imports it, and ColossalAI's kernel loader imports that.
  - setuptools
# The release caps torch at 2.5.1, which of the shipped targets only cuda12.1 meets.
overrides: [torch]
imports: [colossalai, colossalai.booster.plugin]
# On a GPU, ColossalAI saves bfloat16 weights without their float32 copies, so no resume is exact.
smoke: {script: smoke.py, resume: continues}

tasks:
  benchmark:
    description: LLaMA 1B with ZeRO stage 2, printing tokens per second and memory
    launcher: torchrun
    command: [/opt/project/scripts/benchmark.py, --size, 1b, --zero, "2"]
  benchmark-3d:
    description: LLaMA 7B with tp 2, pp 2 and ZeRO stage 1, on a multiple of four GPUs
    launcher: torchrun
    command:
      [/opt/project/scripts/benchmark.py, --size, 7b, --tp, "2", --pp, "2", --zero, "1",
       --batch-size, "8", --grad-checkpoint]

parts:
  flash-attn:
    description: flash-attn's kernels for attention, in place of torch's
    default: true
    targets: ["cuda12.1", "cuda12.6", "cuda12.8"]
    kernels: [flash-attn]

  extensions:
    description: ColossalAI's compiled kernels, which HybridAdam and Gemini need
    targets: ["cuda*"]
    kernels: [colossalai-extensions]
    imports:
      # They link to torch's libraries, which importing torch loads.
      - torch
      - colossalai._C.cpu_adam_x86
      - colossalai._C.fused_optim_cuda
      - colossalai._C.inference_ops_cuda
      - colossalai._C.layernorm_cuda
      - colossalai._C.moe_cuda
      - colossalai._C.scaled_masked_softmax_cuda
      - colossalai._C.scaled_upper_triangle_masked_softmax_cuda
    tasks:
      benchmark-gemini:
        description: LLaMA 7B with Gemini; on one GPU of 80 GB, add --offload-optimizer 0.5
        launcher: torchrun
        command:
          [/opt/project/scripts/benchmark.py, --size, 7b, --plugin, gemini, --grad-checkpoint]

  tensornvme:
    description: TensorNVMe, which keeps HybridAdam's state on disk
    targets: ["cuda*"]
    kernels: [tensornvme]
    imports: [tensornvme]

  apex:
    description: NVIDIA Apex, for fused normalization
    targets: ["cuda*"]
    kernels: [apex]
    imports: [apex.normalization]

  upstream:
    description: ColossalAI's repository at v0.5.0, for its own benchmark; needs extensions too
    targets: ["cuda*"]
    source:
      git: https://github.com/hpcaitech/ColossalAI
      commit: d322ff8cd9bf81d5d85bc7ef9c910184cd9e2057
    # The checkout's colossalai/ would hide the installed package, and the compiled kernels in it.
    python_path: []
    tasks:
      upstream-gemini:
        description: Upstream's LLaMA 7B benchmark with Gemini
        launcher: torchrun
        command:
          [/opt/project/scripts/prebuilt.py, examples/language/llama/benchmark.py,
           -c, 7b, -p, gemini, -g, -x]
      upstream-3d:
        description: Upstream's LLaMA 7B benchmark with tp 2, pp 2 and ZeRO stage 1; needs apex
        launcher: torchrun
        command:
          [/opt/project/scripts/prebuilt.py, examples/language/llama/benchmark.py,
           -c, 7b, -p, 3d, --tp, "2", --pp, "2", --zero, "1", -b, "8", --mbs, "1", -g, -x]
