# NGC's NeMo image as a vendor base. Locked and rendered, and not built: the versions below have not
# been read from the image. The first build compares them with it and names any that differ.
version: 1

targets:
  ngc25.04:
    backend: cuda
    # Add the digest that your pull reports, since a tag can move.
    base: nvcr.io/nvidia/nemo:25.04
    python: "3.12"
    glibc: "2.39"
    interpreter: /usr/bin/python3
    provides: {torch: "2.7.0a0"}
    toolkit: "12.8"
    gpus: [a100, h100, h200, b200]

projects: [nemo]
