name: Images

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions: {}

concurrency:
  group: images
  cancel-in-progress: false

jobs:
  images:
    name: Images
    uses: ./.github/workflows/images.yml
    permissions:
      contents: read
      packages: write # Candidates and published images.
      id-token: write # Keyless signatures.
    with:
      tool: .
      changed-since: ${{ github.event.before }}
      large-runner: ${{ vars.LARGE_RUNNER }}
      gpu-runners: ${{ vars.GPU_RUNNERS }}
      sign: ${{ vars.SIGN_IMAGES == 'true' }}
